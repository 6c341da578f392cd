//! The operations that take one row at a time, and the two that end a chain.

use proc_macro2::{Ident, Span};
use quote::quote;

use super::arguments::Application;
use super::chain::{Outcome, Step};
use super::fields::limit_width;
use super::stream::{Column, Stream};
use super::Checker;
use crate::operations::Verb;
use crate::pipeline::{Action, Body, Closure, Given, NodeKind, OnError, Row, Setup, SetupId};
use crate::report::Mistake;
use crate::syntax::{self, Pattern};

impl Checker<'_> {
    fn row(&mut self, stream: &mut Stream, step: &Step, action: Action) {
        self.place_group(stream);
        let on_error = if matches!(action, Action::Bolt { .. }) { OnError::Stop } else { step.on_error() };
        let closure = step.call.arguments.first().and_then(|argument| argument.closure.as_ref());
        let kind = match (Row { action, on_error }, closure.and_then(|closure| closure.asynchronous)) {
            (step, Some(_)) => NodeKind::Await { step, concurrency: None },
            (row, None) => NodeKind::Row(row),
        };
        self.extend(stream, step.op, kind);
    }

    pub(super) fn concurrency(&mut self, stream: &Stream, step: &Step) -> Result<(), Mistake> {
        let count = self.only_value(step, "count")?;
        match &mut self.pipeline.nodes[stream.tip.node].kind {
            NodeKind::Await { step: row, concurrency } => {
                *concurrency = Some(count);
                if row.on_error == OnError::Infallible {
                    row.on_error = step.on_error();
                }
            }
            _ if stream.is_open => {}
            _ => {
                let message =
                    "`concurrency` must follow an `async` closure; for more tasks, write `parallelism_hint`";
                return Err(Mistake::new(step.call.name.span(), message));
            }
        }
        Ok(())
    }

    pub(super) fn test_or_look(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let closure = self.only_function(stream, step)?;
        stream.before_last_row = stream.columns.clone();
        let action =
            if step.operation.verb == Verb::Filter { Action::Filter(closure) } else { Action::Peek(closure) };
        self.row(stream, step, action);
        Ok(())
    }

    pub(super) fn make_fields(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let [argument] = step.exactly()?;
        let names = step.outputs(argument)?;
        let closure = self.function(stream, step, argument)?;
        let mut made = Vec::new();
        let outputs = self.declare(names, &mut made);
        let verb = step.operation.verb;
        let makes_one_row = matches!(verb, Verb::With | Verb::Map);
        self.row(
            stream,
            step,
            if makes_one_row { Action::With(closure, outputs) } else { Action::Each(closure, outputs) },
        );
        stream.before_last_row = stream.columns.clone();
        if matches!(verb, Verb::With | Verb::Each) {
            stream.append(made)
        } else {
            stream.replace(made, &step.call.name)
        }
        Ok(())
    }

    /// Keeps the closures of a call that made no sense in the expansion, so that editors still work in them.
    pub(super) fn strays(&mut self, stream: &mut Stream, closures: Vec<syntax::Closure>, at: Span) {
        for syntax::Closure { parameters, returns, body, .. } in
            closures.into_iter().filter(|it| it.asynchronous.is_none())
        {
            let parameters = parameters.into_iter().map(|parameter| {
                let given = match &parameter.name {
                    _ if parameter.context.is_some() => Given::Context,
                    Some(name) => Given::Field(self.field(stream, name, Some(&body))),
                    None => {
                        Given::Field(self.field(stream, &Ident::new("pattern", Span::mixed_site()), None))
                    }
                };
                (parameter, given)
            });
            let (parameters, body) = (parameters.collect(), Body::Written(body));
            let action = Action::Stray(Closure { parameters, returns, body, other_fields: Vec::new() });
            let op = self.site("closure", at);
            self.extend(stream, op, NodeKind::Row(Row { action, on_error: OnError::Infallible }));
        }
    }

    /// Only names change, so there is no node.
    pub(super) fn project(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let (mut kept, reported) = (Vec::new(), self.report.len());
        for argument in &step.call.arguments {
            let field = self.bare_field(stream, &argument.value)?;
            let name = match &argument.outputs {
                None => field.declared.clone(),
                Some((Pattern::Field(name), _)) => name.clone(),
                Some((_, at)) => return Err(step.wrong(*at, "expected the field's new name")),
            };
            let written = if argument.outputs.is_some() { name.clone() } else { field.written };
            kept.push((Column { name, id: field.id }, written));
        }
        self.refuse_duplicates(kept.iter().map(|(_, written)| written));
        stream.replace(kept.into_iter().map(|(column, _)| column).collect(), &step.call.name);
        // A wrong guess at a name would make the field that was meant seem removed.
        stream.is_open = self.report.len() > reported;
        Ok(())
    }

    pub(super) fn debug(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let label = match &step.call.arguments[..] {
            [] => None,
            _ => Some(self.only_value(step, "text")?),
        };
        self.row(stream, step, Action::Debug { label, fields: stream.all_fields(step.call.name.span()) });
        Ok(())
    }

    pub(super) fn bolt(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let [argument] = step.exactly()?;
        let expected = || step.wrong(argument.value.at, "expected a bolt applied to fields");
        let application = Application::of(&argument.value).ok_or_else(expected)?;
        let inputs = self.applied_to(stream, &application)?;
        limit_width(&inputs)?;
        let mut made = Vec::new();
        let outputs = self.declare(step.outputs(argument).unwrap_or(Pattern::Skip(quote!(_))), &mut made);
        let (at, bolt) = (application.callee.at.first, self.setup(Setup::Value(application.callee)));
        self.row(stream, step, Action::Bolt { bolt, at, inputs, outputs });
        stream.before_last_row = stream.columns.clone();
        stream.append(made);
        Ok(())
    }

    /// Changes the node before it: that one gets a second stream.
    pub(super) fn split_errors(&mut self, stream: &mut Stream, step: &Step) -> Result<Outcome, Mistake> {
        step.exactly::<0>()?;
        let span = step.call.name.span();
        let names = ["raw", "error"].map(|name| Ident::new(name, span));
        let [raw, error] = names.clone().map(|name| self.new_field(&name));
        let mut aside = stream.clone();
        let node = &mut self.pipeline.nodes[stream.tip.node];
        let directly = node.op == stream.last_op && !stream.tip.aside;
        let ids = match &mut node.kind {
            NodeKind::Spout { bad_records, .. } if directly => {
                aside.replace(Vec::new(), &step.call.name);
                bad_records.get_or_insert([raw, error]).map(Some)
            }
            NodeKind::Row(Row { action, on_error })
            | NodeKind::Scan { step: Row { action, on_error }, .. }
            | NodeKind::Await { step: Row { action, on_error }, .. }
                if directly
                    && !matches!(
                        action,
                        Action::Debug { .. } | Action::Stamp { .. } | Action::Tumble { .. }
                    ) =>
            {
                if *on_error == OnError::Stop && !matches!(action, Action::Bolt { .. }) {
                    self.report
                        .error(span, "`?` has handled the error already; remove it, or `split_errors`");
                }
                let error = if let OnError::Split(earlier) = *on_error { earlier } else { error };
                *on_error = OnError::Split(error);
                aside.columns = stream.before_last_row.clone();
                [None, Some(error)]
            }
            _ if stream.is_open => [None, None],
            _ => return Err(Mistake::new(
                span,
                "`split_errors` must directly follow a spout, a bolt, or a closure that returns a `Result`",
            )),
        };
        aside.append(
            names.into_iter().zip(ids).filter_map(|(name, id)| Some(Column { name, id: id? })).collect(),
        );
        aside.tip.aside = ids[1].is_some();
        Ok(Outcome::Forks(Box::new(aside)))
    }

    pub(super) fn for_each(&mut self, stream: &mut Stream, step: &Step) -> Result<Outcome, Mistake> {
        let action = Action::Peek(self.only_function(stream, step)?);
        self.node(
            step.op,
            vec![stream.tip],
            stream.team,
            NodeKind::ForEach(Row { action, on_error: step.on_error() }),
        );
        Ok(Outcome::Ends)
    }

    pub(super) fn sink(&mut self, stream: &mut Stream, step: &Step) -> Result<Outcome, Mistake> {
        let [argument] = step.exactly()?;
        let sink = self.setup(Setup::Value(step.value(argument)?));
        Ok(self.end_in_sink(stream, step, sink, argument.value.at.first))
    }

    pub(super) fn end_in_sink(&mut self, stream: &Stream, step: &Step, sink: SetupId, at: Span) -> Outcome {
        // With unknown fields, the sink's type could only be found wrong.
        if !stream.is_open {
            self.node(
                step.op,
                vec![stream.tip],
                stream.team,
                NodeKind::Sink { sink, fields: stream.all_fields(at) },
            );
        }
        Outcome::Ends
    }
}
