//! `join` in its three forms, `within` and `lookup`.

use super::chain::Step;
use super::fields::limit_width;
use super::stream::{Column, Stream, Timed};
use super::time::NEEDS_TIME;
use super::Checker;
use crate::operations::Verb;
use crate::parse::tokens::{is_punct, visible};
use crate::pipeline::{Join, Joined, NodeKind, Pairing, Scope, Use, WindowShape};
use crate::report::Mistake;
use crate::suggest::{list, name_of};
use crate::syntax::Code;

impl Checker<'_> {
    pub(super) fn join(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let other = self.other_stream(stream, step)?;
        let keys = self.join_keys(stream, &other, step)?;
        stream.is_open |= other.is_open;
        let outer = match step.operation.verb {
            Verb::Join => [false, false],
            Verb::OuterJoin => [true, true],
            _ => [true, false],
        };
        self.refuse_clashes(stream, &other, step, &keys)?;
        if stream.is_open {
            stream.unchecked_spouts.clear();
            self.use_group(stream);
            self.use_group(&other);
            return Ok(());
        }

        let spouts = [stream.spouts.clone(), other.spouts.clone()];
        let pairing = self.pairing(stream, &other, step)?;
        if !matches!(pairing, Pairing::Lookup) {
            stream.spouts.extend(&spouts[1]);
        }
        // Pairs of windows and of `within` get a time of their own. Others keep that of their left row.
        let times = stream
            .time
            .zip(other.time)
            .filter(|_| matches!(pairing, Pairing::Windows(_) | Pairing::Within(_)));
        let timed = times.map(|(left, right)| {
            self.share_time(left.timeline, right.timeline);
            ([left.field, right.field], left.timeline, self.window_fields(step))
        });
        let fields = self.joined_fields(stream, &other, &keys, outer);
        match (&pairing, timed) {
            (Pairing::Windows(_), Some((_, _, made))) => self.close_windows(stream, made, Vec::new()),
            (_, Some((_, timeline, made))) => stream.time = Some(Timed { field: made.time, timeline }),
            _ => stream.time = stream.time.filter(|_| !outer[1]),
        }
        stream.team = self.new_team();
        let join = Join { keys, outer, pairing, spouts, timed, fields };
        stream.tip = self.node(step.op, vec![stream.tip, other.tip], stream.team, NodeKind::Join(join));
        Ok(())
    }

    /// Each key is `name`, which both sides have, or `left == right`.
    fn join_keys(&mut self, left: &Stream, right: &Stream, step: &Step) -> Result<Vec<[Use; 2]>, Mistake> {
        let mut keys = Vec::new();
        for argument in step.at_least_one(&step.call.arguments[1..], "key after the stream")? {
            if let Some((_, at)) = &argument.outputs {
                return Err(step.wrong(*at, "keys are compared with `==`"));
            }
            let (tokens, at) = (visible(&argument.value.tokens), argument.value.at.first);
            let equals = tokens.windows(2).position(|pair| pair.iter().all(|token| is_punct(token, '=')));
            let sides = equals.map_or([&tokens[..]; 2], |equals| [&tokens[..equals], &tokens[equals + 2..]]);
            let reported = self.report.len();
            let first = self.bare_field(left, &Code::new(sides[0], at))?;
            // One name that is misspelt is one mistake.
            let second = match right.column(&name_of(&first.declared)) {
                Some(column) if equals.is_none() && self.report.len() > reported => {
                    column.used_as(first.written.clone())
                }
                _ if equals.is_none() && self.report.len() > reported => return Err(self.report.take_last()),
                _ => self.bare_field(right, &Code::new(sides[1], at))?,
            };
            keys.push([first, second]);
        }
        limit_width(&keys.iter().map(|[left, _]| left.clone()).collect::<Vec<_>>())?;
        Ok(keys)
    }

    fn refuse_clashes(
        &self,
        left: &Stream,
        right: &Stream,
        step: &Step,
        keys: &[[Use; 2]],
    ) -> Result<(), Mistake> {
        let is_clash = |name: &String| {
            left.column(name).is_some() && shared_key(keys, name).is_none() && !is_bound(right, step, name)
        };
        let clashes: Vec<_> = right.names().into_iter().filter(is_clash).collect();
        let Some(first) = clashes.first() else { return Ok(()) };
        let message = format!(
            "both streams have {}, and only a key can be shared\nrename or drop it on one side first, as in `project(…, other_{first} = {first})`",
            list(&clashes)
        );
        Err(Mistake::new(step.call.arguments[0].value.at, message))
    }

    /// Which rows can pair. Leaves `stream` with the scope of the result.
    fn pairing(&mut self, stream: &mut Stream, other: &Stream, step: &Step) -> Result<Pairing, Mistake> {
        if step.operation.verb == Verb::Lookup {
            return Ok(Pairing::Lookup);
        }
        self.use_group(stream);
        self.use_group(other);
        stream.unchecked_spouts.extend(
            other
                .unchecked_spouts
                .iter()
                .filter(|it| !stream.unchecked_spouts.contains(it))
                .collect::<Vec<_>>(),
        );
        let at = step.call.arguments[0].value.at;
        if step.is_followed_by(Verb::Within) {
            if stream.time.is_none() || other.time.is_none() {
                let at = if stream.time.is_none() { step.call.name.span().into() } else { at };
                return Err(Mistake::new(at, format!("`within` needs a time on both sides\n{NEEDS_TIME}")));
            }
            (stream.scope, stream.closed) = (Scope::Batch, None);
            return Ok(Pairing::Within(None));
        }
        match (stream.scope, other.scope) {
            (Scope::Window(left), Scope::Window(right))
                if [left.shape, right.shape] == [WindowShape::Time; 2] =>
            {
                Ok(Pairing::Windows([(left, stream.closed.is_some()), (right, other.closed.is_some())]))
            }
            (Scope::Window(_), Scope::Window(_)) => {
                let message =
                    "sessions and windows of `Rows` belong to one stream, so they cannot be joined\n\
                               use tumbling or sliding windows of time on both sides, or `.within(distance)`";
                Err(Mistake::new(step.call.name.span(), message))
            }
            (Scope::Batch, Scope::Batch) | (Scope::WholeInput(_), Scope::WholeInput(_)) => {
                Ok(Pairing::Scope(self.scope(stream, step).0))
            }
            _ => {
                let message = "these streams have different scopes, and a join pairs rows within one\n\
                               give both the same, such as `whole_input()` or `tumbling_window(size)`, or use `lookup` or `.within(distance)`";
                Err(Mistake::new(at, message))
            }
        }
    }

    /// Gives `stream` the fields of both sides. A left field that is always there stays the field that it was.
    fn joined_fields(
        &mut self,
        stream: &mut Stream,
        other: &Stream,
        keys: &[[Use; 2]],
        outer: [bool; 2],
    ) -> Vec<Joined> {
        let mut fields = Vec::new();
        for Column { name, id } in stream.columns.iter_mut().filter(|_| outer[1]) {
            let from = [Some(*id), shared_key(keys, &name_of(name)).map(|[_, right]| right.id)];
            *id = self.new_field(name);
            fields.push(Joined { id: *id, from });
        }
        for column in other
            .columns
            .iter()
            .filter(|column| stream.column(&name_of(&column.name)).is_none())
            .collect::<Vec<_>>()
        {
            let id = self.new_field(&column.name);
            fields.push(Joined { id, from: [None, Some(column.id)] });
            stream.columns.push(Column { name: column.name.clone(), id });
        }
        fields
    }

    /// Completes the join before it, which has seen it coming.
    pub(super) fn within(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let distance = self.only_value(step, "duration")?;
        match &mut self.pipeline.nodes[stream.tip.node].kind {
            NodeKind::Join(Join { pairing: Pairing::Within(unset @ None), .. }) => *unset = Some(distance),
            _ if stream.is_open => {}
            _ => {
                return Err(step.wrong(
                    step.call.name.span(),
                    "`within` must directly follow `join`, `left_join` or `outer_join`",
                ))
            }
        }
        Ok(())
    }
}

/// The key that has this name on both sides.
fn shared_key<'k>(keys: &'k [[Use; 2]], name: &str) -> Option<&'k [Use; 2]> {
    keys.iter().find(|sides| sides.iter().all(|side| name_of(&side.declared) == name))
}

/// Whether this is a bound of the window that the join works in, which both sides share.
fn is_bound(right: &Stream, step: &Step, name: &str) -> bool {
    let is_per_window = step.operation.verb != Verb::Lookup && !step.is_followed_by(Verb::Within);
    is_per_window && matches!(right.scope, Scope::Window(_)) && matches!(name, "window_start" | "window_end")
}
