//! The operations that work per key, or on a whole scope: aggregates, `scan`, and those that select rows.

use super::arguments::Application;
use super::chain::Step;
use super::fields::limit_width;
use super::stream::{Column, Placement, Stream};
use super::Checker;
use crate::operations::Verb;
use crate::parse;
use crate::parse::tokens::{inside, is_punct};
use crate::pipeline::{Action, Aggregator, Given, NodeKind, Row, Scope, Selection, Setup, SetupId, Use};
use crate::report::Mistake;
use crate::suggest::{name_of, nearest};
use crate::syntax::Argument;

impl Checker<'_> {
    /// Continues `stream` with a node that gathers the rows of each key.
    fn gathering(&mut self, stream: &mut Stream, step: &Step, kind: NodeKind) {
        self.use_group(stream);
        if stream.group.as_ref().is_none_or(|group| group.placement == Placement::Elsewhere) {
            stream.team = self.new_team();
        }
        if let Some(group) = &mut stream.group {
            group.placement = Placement::Done;
        }
        self.extend(stream, step.op, kind);
    }

    /// Returns the aggregators, and the fields of their result: the keys, then their outputs.
    fn aggregators(
        &mut self,
        stream: &Stream,
        step: &Step,
        keys: &[Use],
        arguments: &[Argument],
    ) -> Result<(Vec<Aggregator>, Vec<Column>), Mistake> {
        let mut columns: Vec<_> =
            keys.iter().map(|key| Column { name: key.declared.clone(), id: key.id }).collect();
        let mut aggregators = Vec::new();
        for argument in step.at_least_one(arguments, "aggregator")? {
            let expected = || {
                step.wrong(
                    argument.value.at,
                    "expected an aggregator applied to fields, such as `Count()` or `Sum(age)`",
                )
            };
            let application = Application::of(&argument.value).ok_or_else(expected)?;
            let outputs = self.declare(step.outputs(argument)?, &mut columns);
            let at = application.callee.at.first;
            let aggregator = if self.means_fold(&application) {
                let arguments = parse::arguments(&application.parentheses, self.report)?;
                let [init, Argument { closure: Some(closure), outputs: None, .. }] = &arguments[..] else {
                    let message = "`fold` takes a first value and a closure\nwrite it as `sum = fold(0, |acc, age| acc + age)`";
                    return Err(Mistake::new(application.parentheses.span(), message));
                };
                if let Some(context) = closure.parameters.iter().find_map(|parameter| parameter.context) {
                    return Err(Mistake::new(
                        context,
                        "`fold` has no context; make it a field first, with `with`",
                    ));
                }
                let value = self.setup(Setup::Value(step.value(init)?));
                let closure = self.closure(stream, step, closure, Some("the accumulator"))?;
                Aggregator {
                    outputs,
                    inputs: closure.reads(),
                    at,
                    value,
                    fold: Some((closure, step.on_error())),
                }
            } else {
                let inputs = self.applied_to(stream, &application)?;
                limit_width(&inputs)?;
                Aggregator {
                    outputs,
                    inputs,
                    at,
                    value: self.setup(Setup::Value(application.callee)),
                    fold: None,
                }
            };
            aggregators.push(aggregator);
        }
        if let Some(question) = step.call.question.filter(|_| aggregators.iter().all(|it| it.fold.is_none()))
        {
            self.report.error(question, "remove this `?`: an aggregator's error stops the topology as it is");
        }
        Ok((aggregators, columns))
    }

    /// Whether this is `fold`. No other aggregator takes a closure, so one with a name like it is a typo.
    fn means_fold(&mut self, application: &Application) -> bool {
        let [callee] = &application.callee.tokens[..] else { return false };
        let is_typo = !application.calls("fold")
            && nearest(&callee.to_string(), &["fold"]).is_some()
            && inside(&application.parentheses).iter().any(|token| is_punct(token, '|'));
        if is_typo {
            self.report.error(callee.span(), format!("`{callee}` takes no closure; did you mean `fold`?"));
        }
        is_typo || application.calls("fold")
    }

    pub(super) fn aggregate(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let keys = stream.keys_in_scope();
        let (aggregators, columns) = self.aggregators(stream, step, &keys, &step.call.arguments)?;
        let is_local = step.operation.verb == Verb::PartitionAggregate;
        let (scope, in_window) = self.scope(stream, step);
        let window_fields = in_window.as_ref().map(|it| it.makes);
        let kind = NodeKind::Aggregate { keys: keys.clone(), scope, in_window, is_local, aggregators };
        if is_local {
            self.use_group(stream);
            stream.team = self.pipeline.nodes[stream.tip.node].team;
            self.extend(stream, step.op, kind);
        } else {
            self.gathering(stream, step, kind);
        }
        stream.replace(columns, &step.call.name);
        stream.group = None;
        match window_fields {
            Some(fields) => self.close_windows(stream, fields, keys),
            None => stream.time = None,
        }
        Ok(())
    }

    fn state(&mut self, step: &Step) -> Result<SetupId, Mistake> {
        match step.call.arguments.first() {
            Some(Argument { outputs: None, closure: None, value }) => {
                Ok(self.setup(Setup::Checked("state", value.clone())))
            }
            first => {
                let at = first.map_or(step.call.parentheses.into(), Argument::extent);
                Err(step.wrong(at, &format!("the first argument of `{}` is a state", step.operation.name)))
            }
        }
    }

    pub(super) fn persistent_aggregate(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let state = self.state(step)?;
        let (aggregators, columns) =
            self.aggregators(stream, step, &stream.keys(), &step.call.arguments[1..])?;
        self.gathering(stream, step, NodeKind::Persistent { keys: stream.keys(), state, aggregators });
        stream.replace(columns, &step.call.name);
        // The new values belong to no one time or window.
        (stream.group, stream.time, stream.closed) = (None, None, None);
        if let Scope::Window(_) = stream.scope {
            stream.scope = Scope::Batch;
        }
        Ok(())
    }

    pub(super) fn scan(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let state = self.state(step)?;
        let [_, argument] = step.exactly()?;
        let closure =
            argument.closure.as_ref().ok_or_else(|| step.wrong(argument.value.at, "expected a closure"))?;
        let closure = self.closure(stream, step, closure, Some("the key's slot, a `&mut Option<V>`"))?;
        if let Some((slot, Given::Carried)) = closure.parameters.first() {
            if let Some(name) = slot.name.as_ref().filter(|name| stream.column(&name_of(name)).is_some()) {
                let problem = format!(
                    "the first parameter is the key's slot, but `{name}` is a field; put the slot before it"
                );
                return Err(step.wrong(name.span(), &problem));
            }
        }
        let mut made = Vec::new();
        let action = match &argument.outputs {
            Some((names, _)) => Action::Each(closure, self.declare(names.clone(), &mut made)),
            None => Action::Peek(closure),
        };
        let row = Row { action, on_error: step.on_error() };
        self.gathering(stream, step, NodeKind::Scan { keys: stream.keys(), state, step: row });
        stream.before_last_row = stream.columns.clone();
        stream.append(made);
        stream.group = None;
        Ok(())
    }

    /// Continues `stream` with a selection that looks at the fields `by`.
    fn select(&mut self, stream: &mut Stream, step: &Step, by: Vec<Use>, selection: Selection) {
        let ((scope, in_window), keys) = (self.scope(stream, step), stream.keys_in_scope());
        let window_fields = in_window.as_ref().map(|it| it.makes);
        self.gathering(
            stream,
            step,
            NodeKind::Select { keys: keys.clone(), scope, in_window, by, selection },
        );
        window_fields.into_iter().for_each(|fields| self.close_windows(stream, fields, keys.clone()));
    }

    pub(super) fn sort_by(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let (by, descending) = self.order(stream, step)?;
        self.select(stream, step, by, Selection::Sort { descending, limit: None });
        Ok(())
    }

    /// Directly after `sort_by` it becomes a part of that, which then keeps only so many rows.
    pub(super) fn take(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let rows = self.only_value(step, "count")?;
        let follows_sort = step.follows == Some(Verb::SortBy) && !stream.is_open;
        let before = &mut self.pipeline.nodes[stream.tip.node];
        match &mut before.kind {
            NodeKind::Select { selection: Selection::Sort { limit, .. }, .. } if follows_sort => {
                *limit = Some(rows);
                stream.last_op = before.op;
            }
            _ => self.select(stream, step, Vec::new(), Selection::Take(rows)),
        }
        Ok(())
    }

    pub(super) fn min_or_max_by(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let (by, descending) = self.order(stream, step)?;
        let descending = if step.operation.verb == Verb::MaxBy { !descending } else { descending };
        self.select(stream, step, by, Selection::Best { descending });
        Ok(())
    }

    pub(super) fn distinct(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let by = match &step.call.arguments[..] {
            [] => stream.all_fields(step.call.name.span()),
            arguments => self.field_list(stream, arguments)?,
        };
        self.select(stream, step, by, Selection::Distinct);
        Ok(())
    }

    /// Fields to order by, and a bit for each that stands in `desc(…)`.
    fn order(&mut self, stream: &Stream, step: &Step) -> Result<(Vec<Use>, u32), Mistake> {
        let (mut fields, mut descending) = (Vec::new(), 0);
        for argument in step.at_least_one(&step.call.arguments, "field")? {
            let value = step.value(argument)?;
            let Some(application) = Application::of(&value) else {
                fields.push(self.bare_field(stream, &value)?);
                continue;
            };
            let callee = application.callee.tokens[0].to_string();
            if !application.calls("desc") {
                let guess = if nearest(&callee, &["desc"]).is_some() {
                    "did you mean `desc`?"
                } else {
                    "it is ascending unless in `desc(…)`"
                };
                return Err(step.wrong(application.callee.at, &format!("`{callee}` is no order; {guess}")));
            }
            for field in self.applied_to(stream, &application)? {
                descending |= 1u32.unbounded_shl(fields.len() as u32);
                fields.push(field);
            }
        }
        self.refuse_duplicates(fields.iter().map(|field| &field.written));
        limit_width(&fields)?;
        Ok((fields, descending))
    }
}
