//! The inside of a stage's loop: each operation's code, with the code of those after it nested within.

use proc_macro2::{Span, TokenStream};

use super::closure::Role;
use super::fields::{tuple, views};
use super::names;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{Action, Closure, FieldId, NodeId, NodeKind, OnError, OpId, Routing, Row};
use crate::plan::{Branch, Branches, Shape};
use crate::suggest::name_of;
use crate::syntax::Pattern;

/// Ends the batch with `__error`.
pub fn stop(op: OpId) -> TokenStream {
    code!(return __trident::Err(__trident::Fault::new(__error).within(#op)))
}

/// Passes `__out` on, unless it is a `Result`.
fn handled(closure: &Closure) -> TokenStream {
    let out = as_if_written(closure.extent(), &code!(__out));
    code!(closure.extent().first => (&__out).__trident_probe().handled(#out))
}

impl Printer<'_> {
    /// The code for each row that `node` passes on.
    pub(super) fn then(&self, node: NodeId, branches: &Branches) -> TokenStream {
        let (tally, main) = (self.tally(node, false).into_iter(), self.branches(&branches.main));
        code!(#(#tally += 1;)* #main)
    }

    pub(super) fn branches(&self, branches: &[Branch]) -> TokenStream {
        let branch = |branch: &Branch| match branch {
            Branch::Send { to, input } => self.send(*to, *input),
            Branch::Fused(node, after) => match &self.pipeline.nodes[*node].kind {
                NodeKind::Row(row) => self.row(*node, row, after),
                _ => unreachable!("only row operations are fused"),
            },
        };
        branches.iter().map(branch).collect()
    }

    pub(super) fn row(&self, node: NodeId, row: &Row, branches: &Branches) -> TokenStream {
        let op = self.pipeline.nodes[node].op;
        let at = self.pipeline.sites[op].span;
        let then = self.then(node, branches);
        let role = match (&self.pipeline.nodes[node].kind, &row.action) {
            (NodeKind::ForEach(_), _) | (_, Action::Stray(_)) => Role::Acts,
            (_, Action::With(..) | Action::Each(..)) => Role::Makes,
            _ => Role::Judges,
        };
        let call = |closure: &Closure| match (&self.pipeline.nodes[node].kind, row.on_error, stop(op)) {
            (NodeKind::Await { .. }, OnError::Infallible, stop) => {
                code!(match __awaited { __trident::Ok(__out) => __out, __trident::Err(__error) => #stop })
            }
            (NodeKind::Await { .. }, ..) => code!(__awaited),
            _ => closure.evaluate(op, role, row.on_error, &code!(__step.context())),
        };
        let (value, then) = match &row.action {
            Action::Filter(closure) => {
                let keeps = spans::checked(closure.extent(), "keeps", &code!(__out));
                // A `let` drops the closure's temporaries, which nothing can borrow from here.
                let value = call(closure);
                (code!({ let __value = #value; __value }), code!(if #keeps { #then }))
            }
            Action::Peek(closure) => {
                let (value, out) = (call(closure), handled(closure));
                (code!({ let __value = #value; __value }), code!(let _ = #out; #then))
            }
            Action::Stamp { from, time } => {
                let births = self.stamp(from.as_ref(), *time);
                (code!(()), code!(#births #then))
            }
            Action::Tumble { window, time, fields } => {
                let (shape, time, births) =
                    (names::shape(window.op), names::field(*time), self.window_births(*fields));
                (code!(#shape.around(#time)), code!(let __window = __out; #births #then))
            }
            Action::Stray(closure) => (call(closure), then),
            Action::With(closure, outputs) => {
                let out = handled(closure);
                let births = self.births(outputs, &as_if_written(closure.extent(), &code!(&__out)));
                (call(closure), code!(let __out = #out; #births #then))
            }
            Action::Each(closure, outputs) => {
                let (out, items) =
                    (handled(closure), spans::checked(closure.extent(), "items", &code!(__out)));
                let births = self.births(outputs, &as_if_written(closure.extent(), &code!(&__item)));
                (call(closure), code!(let __out = #out; for __item in #items { #births #then }))
            }
            Action::Debug { label, fields } => {
                let label = label.map(names::setup).map_or_else(|| code!("debug"), |label| code!(&#label));
                let fields = fields.iter().map(|field| {
                    let (name, view) = (name_of(&field.declared), names::field(field.id));
                    let value = spans::checked(field.declared.span(), "printable", &code!(&#view));
                    code!((#name, #value))
                });
                (code!(at => __trident::debug(#label, &[#(#fields),*])), then)
            }
            Action::Bolt { at, inputs, outputs, .. } => {
                let births = self.births(outputs, &as_if_written(*at, &code!(__item)));
                (
                    self.execute(node, *at, &Shape::of(inputs.clone(), Shape::Named)),
                    code!(for __item in __out { #births #then }),
                )
            }
        };
        let arms = match row.on_error {
            OnError::Infallible => code!(at => __out => { #then }),
            OnError::Stop => {
                let stop = stop(op);
                code!(__trident::Ok(__out) => { #then } __trident::Err(__error) => #stop,)
            }
            OnError::Split(error) => {
                let aside =
                    self.aside(node, &[(error, code!(__trident::ToString::to_string(&__error)))], branches);
                code!(__trident::Ok(__out) => { #then } __trident::Err(__error) => { #aside })
            }
        };
        code!({
            let __blame = __trident::Blame(#op);
            match #value { #arms };
            __blame.clear();
        })
    }

    /// The stream of a node's failed rows, with these fields added. The last is the error.
    pub(super) fn aside(
        &self,
        node: NodeId,
        fields: &[(FieldId, TokenStream)],
        branches: &Branches,
    ) -> TokenStream {
        let births = fields.iter().map(|(id, value)| self.births(&Pattern::Field(*id), &code!(&#value)));
        let then = self.branches(&branches.aside);
        let (op, tally) = (self.pipeline.nodes[node].op, self.tally(node, true));
        let error = fields.last().map(|&(id, _)| names::field(id));
        code!(#(#births)* __step.count_error(#op, &mut #tally, #error); #then)
    }

    fn execute(&self, node: NodeId, at: Span, input: &Shape) -> TokenStream {
        let (task, tag) = (names::task(node), as_if_written(at, &names::tag(node)));
        let (kinds, views) = (self.checked_kinds(node, input), views(input));
        let tag = spans::check(at, "bolt", &code!(#kinds, #views, #tag));
        code!(at => __trident::execute(__trident::host(#kinds, #views, #task, #tag), #views, __step))
    }

    fn send(&self, to: NodeId, input: usize) -> TokenStream {
        let node = &self.pipeline.nodes[to];
        let (op, shape) = (node.op, &self.plan.edges[to][input]);
        let (port, outlet) = (names::port(to, input), names::outlet(to, input));
        let (checked, row) = match &node.kind {
            NodeKind::Join(join) => self.side_row(to, join, input, shape),
            _ => (self.checked_kinds(to, shape), views(shape)),
        };
        match (&node.kind, shape) {
            (NodeKind::Sink { .. }, Shape::Tuple(fields)) => {
                let owned = fields.iter().map(|field| {
                    let (kind, view) = (self.checked_kinds(to, field), views(field));
                    code!(__trident::own(#kind, #view))
                });
                let row = if fields.len() == 1 { tuple(owned.collect()) } else { code!((#(#owned,)*)) };
                code!(__trident::collect(&#port, #op, #outlet, || #row)?;)
            }
            (NodeKind::Repartition(Routing::Chosen(closure, on_error)), _) => {
                let (tasks, stop) = (names::tasks(node.team), stop(op));
                let mut chosen =
                    closure.evaluate(op, Role::Judges, *on_error, &code!(&__step.aimed_at(#tasks)));
                if *on_error != OnError::Infallible {
                    chosen = code!(match #chosen { __trident::Ok(__out) => __out, __trident::Err(__error) => #stop });
                }
                let (out, targets) = (handled(closure), as_if_written(closure.extent(), &code!(__out)));
                code!(closure.extent().first => {
                    let __blame = __trident::Blame(#op);
                    let __out = #chosen;
                    let __out = #out;
                    __trident::send_to(&#port, #checked, #op, #outlet, #row, #targets)?;
                    __blame.clear();
                })
            }
            _ => {
                let at = self.pipeline.sites[op].span;
                code!(at => __trident::send(&#port, #checked, #op, #outlet, #row, __near)?;)
            }
        }
    }
}
