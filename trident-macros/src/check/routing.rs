//! The operations that move rows between tasks: repartitions, `group_by` and `merge`.

use super::chain::Step;
use super::stream::{Group, Placement, Stream};
use super::{Checker, Idle};
use crate::operations::{Property, Verb};
use crate::parse::tokens::{as_name, visible};
use crate::pipeline::{NodeKind, Routing, Scope};
use crate::report::Mistake;
use crate::suggest::{list, name_of};

impl Checker<'_> {
    fn repartition(&mut self, stream: &mut Stream, step: &Step, routing: Routing) {
        if let Some(group) = &mut stream.group {
            group.placement = Placement::Elsewhere;
        }
        stream.team = self.new_team();
        self.extend(stream, step.op, NodeKind::Repartition(routing));
    }

    pub(super) fn plain_repartition(
        &mut self,
        stream: &mut Stream,
        step: &Step,
        routing: Routing,
    ) -> Result<(), Mistake> {
        step.exactly::<0>()?;
        self.repartition(stream, step, routing);
        Ok(())
    }

    pub(super) fn partition_by(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let keys = self.field_list(stream, step.at_least_one(&step.call.arguments, "field")?)?;
        self.repartition(stream, step, Routing::ByKey(keys));
        Ok(())
    }

    pub(super) fn partition(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let closure = self.only_function(stream, step)?;
        self.repartition(stream, step, Routing::Chosen(closure, step.on_error()));
        Ok(())
    }

    pub(super) fn group_by(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let keys = self.field_list(stream, step.at_least_one(&step.call.arguments, "field")?)?;
        let next_keyed = step.ahead.iter().find(|verb| verb.has(Property::Keyed));
        let placement =
            if next_keyed == Some(&Verb::PartitionAggregate) { Placement::Elsewhere } else { Placement::Due };
        if placement == Placement::Due {
            stream.team = self.new_team();
        }
        stream.group = Some(Group { keys, index: self.idle.len(), op: step.op, placement });
        self.idle.push(Some(Idle::Group(step.call.name.span())));
        Ok(())
    }

    pub(super) fn ungroup(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        step.exactly::<0>()?;
        self.place_group(stream);
        if stream.group.take().is_none() && !stream.is_open {
            self.report.error(step.call.name.span(), "this stream is not grouped; remove `ungroup()`");
        }
        Ok(())
    }

    /// Moves the rows to their keys' tasks, if a `group_by` has yet to.
    pub(super) fn place_group(&mut self, stream: &mut Stream) {
        if let Some(group) = stream.group.as_mut().filter(|group| group.placement == Placement::Due) {
            group.placement = Placement::Done;
            let (op, keys) = (group.op, group.keys.clone());
            self.extend(stream, op, NodeKind::Repartition(Routing::ByKey(keys)));
        }
    }

    /// The stream that is the first argument of `merge` or a join.
    pub(super) fn other_stream(&mut self, stream: &Stream, step: &Step) -> Result<Stream, Mistake> {
        let argument = &step.at_least_one(&step.call.arguments, "stream")?[0];
        let name = match &visible(&step.unnamed(argument)?.tokens)[..] {
            [only] => as_name(only),
            _ => None,
        };
        let expected =
            || step.wrong(argument.value.at, "expected a stream's name; give a chain one first, with `let`");
        let other = self.stream(&name.ok_or_else(expected)?);
        if stream.group.is_some() || other.group.is_some() {
            self.use_group(&other);
            let problem = format!(
                "`{}` takes streams that are not grouped; write `group_by` after it",
                step.operation.name
            );
            return Err(Mistake::new(step.call.name.span(), problem));
        }
        Ok(other)
    }

    pub(super) fn merge(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let other = self.other_stream(stream, step)?;
        let [argument] = step.exactly()?;
        let only_in = |a: &Stream, b: &Stream| {
            a.names().into_iter().filter(|name| b.column(name).is_none()).collect::<Vec<_>>()
        };
        let (only_here, only_there) = (only_in(stream, &other), only_in(&other, stream));
        if stream.is_open || other.is_open {
            stream.is_open = true;
            return Ok(());
        }
        if !only_here.is_empty() || !only_there.is_empty() {
            let (name, here, there) = (&argument.value.tokens[0], list(&only_here), list(&only_there));
            let message = format!(
                "`merge` needs the same fields in both streams\nonly in this stream: {here}; only in `{name}`: {there}\n\
                 choose and rename fields with `project(a, b = c)`"
            );
            return Err(Mistake::new(argument.value.at, message));
        }
        if std::mem::discriminant::<Scope>(&stream.scope) != std::mem::discriminant(&other.scope) {
            let message = "these streams have different scopes; give both the same, such as `whole_input()` or `per_batch()`";
            return Err(Mistake::new(argument.value.at, message));
        }
        if matches!(stream.scope, Scope::Window(_))
            && (stream.scope != other.scope || stream.closed.is_some() || other.closed.is_some())
        {
            let message = "these streams each have windows of their own\nmerge them before the window, or end their windows first with `per_batch()`";
            return Err(Mistake::new(argument.value.at, message));
        }
        let mut fields = Vec::new();
        stream.time = stream.time.zip(other.time).map(|(mut time, there)| {
            self.share_time(time.timeline, there.timeline);
            let merged = self.new_field(&self.pipeline.fields[time.field].clone());
            fields.push([std::mem::replace(&mut time.field, merged), there.field, merged]);
            time
        });
        stream.spouts.extend(other.spouts.iter().copied());
        for column in &mut stream.columns {
            let there = other.column(&name_of(&column.name)).expect("the fields match");
            // The two declarations have to be renamed together.
            self.mention(column.used_as(there.name.clone()));
            let merged = self.new_field(&column.name);
            fields.push([std::mem::replace(&mut column.id, merged), there.id, merged]);
        }
        stream.unchecked_spouts.extend(other.unchecked_spouts);
        stream.unchecked_spouts.sort_unstable();
        stream.unchecked_spouts.dedup();
        stream.team = self.new_team();
        stream.tip = self.node(step.op, vec![stream.tip, other.tip], stream.team, NodeKind::Merge(fields));
        Ok(())
    }
}
