//! The heads of stages: the runtime object for each, and the loop over its output.

use proc_macro2::{Span, TokenStream};

use super::fields::{binding, kinds, tuple};
use super::keyed::{select, Scoped};
use super::names;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{NodeId, NodeKind, Routing, Scope};
use crate::plan::{Branches, Shape};

/// The code for one head.
pub struct Head {
    /// Makes its part, from `__place` and the kinds of its input.
    pub new: TokenStream,
    /// Runs one batch on its task.
    pub run: TokenStream,
}

/// The closure that a head calls for each row. It is inlined, so that the stage is one loop.
pub fn each_row(at: Span, parameters: &TokenStream, body: &TokenStream) -> TokenStream {
    let closure = spans::closure(at, parameters, &code!(#body __trident::Ok(())));
    code!(#[inline(always)] #closure)
}

impl Printer<'_> {
    pub(super) fn head(&self, node: NodeId, branches: &Branches) -> Head {
        let (task, op) = (names::task(node), self.pipeline.nodes[node].op);
        let at = self.pipeline.sites[op].span;
        let shape = self.plan.edges[node].last().cloned().unwrap_or(Shape::Tuple(Vec::new()));
        let (kind, row) = (kinds(&shape), binding(&shape, names::field));
        let captures = self.captures_at(&branches.nodes_after(node));
        let then = || self.then(node, branches);
        let rows = |route: TokenStream, body: TokenStream| {
            (
                code!(__trident::Repartition::new(__place, #kind, __trident::Route::#route)),
                each_row(captures, &code!(#row, __near), &body),
            )
        };
        let (new, arguments) = match &self.pipeline.nodes[node].kind {
            NodeKind::Spout { source, schema, bad_records } => {
                self.spout(captures, node, *source, schema, *bad_records, branches)
            }
            NodeKind::Repartition(Routing::Shuffle) | NodeKind::Merge(_) => rows(code!(Slices), then()),
            NodeKind::Repartition(Routing::LocalShuffle) => rows(code!(LocalSlices), then()),
            NodeKind::Repartition(Routing::Broadcast) => rows(code!(Broadcast), then()),
            NodeKind::Repartition(Routing::Global) => rows(code!(Global), then()),
            NodeKind::Repartition(Routing::BatchGlobal) => rows(code!(BatchGlobal), then()),
            NodeKind::Repartition(Routing::ByKey(_) | Routing::Chosen(..)) => rows(code!(Addressed), then()),
            NodeKind::ForEach(effect) => rows(code!(Global), self.row(node, effect, branches)),
            NodeKind::Sink { sink, fields } => {
                let (port, names) = (
                    names::port(node, 0),
                    fields.iter().map(|field| crate::suggest::name_of(&field.declared)),
                );
                let written = self.setup_as_written(*sink);
                let sink = spans::check(self.setup_extent(*sink), "sink", &code!(&#port, #written));
                let new = code!(at => __trident::Delivery::new(__place, &#port, &[#(#names),*], #sink));
                (new, TokenStream::new())
            }
            NodeKind::EventTime { lateness, timeline, spout, .. } => {
                let (timeline, lateness) = (self.timeline(*timeline), names::setup(*lateness));
                let (stage, timely, late) =
                    (self.plan.stages_of(&[*spout]), then(), self.branches(&branches.aside));
                let tally = self.tally(node, true);
                let body = code!(if __is_timely { #timely } else { #tally += 1; #late });
                (
                    code!(at => __trident::EventTime::new(__place, #kind, #timeline, #(#stage)*, #lateness)),
                    each_row(captures, &code!(#row, __is_timely, __near), &body),
                )
            }
            NodeKind::Query { source, keys, outputs } => {
                self.query(captures, node, (*source, keys.as_deref(), outputs), &then())
            }
            NodeKind::Await { step, concurrency } => {
                self.awaiting(captures, node, (step, *concurrency), branches)
            }
            NodeKind::Join(join) => self.join(captures, node, join, &then()),
            NodeKind::Scan { keys, state, step } => {
                let (key, rest) =
                    (binding(&Shape::keys(keys), names::field), binding(shape.last_part(), names::field));
                let is_key_read = keys.iter().any(|key| self.plan.live[node].contains(&key.id));
                let key = is_key_read.then(|| code!(let #key = __key.view();));
                let (state, body) = (self.keyed_state(keys, *state), self.row(node, step, branches));
                (
                    code!(at => __trident::Scan::new(__place, #kind, #state)),
                    each_row(captures, &code!(__key, #rest, __carried, __near), &code!(#key #body)),
                )
            }
            NodeKind::Aggregate { keys, scope, in_window, is_local, aggregators } => {
                let route = match (is_local, keys.is_empty() && *scope == Scope::Batch) {
                    (true, _) => code!(Forward),
                    (false, true) => code!(BatchGlobal),
                    (false, false) => code!(Addressed),
                };
                let has_rows = !keys.is_empty() || in_window.is_some();
                let agg = tuple(aggregators.iter().map(|it| self.aggregator(op, it, has_rows)).collect());
                let scoped = Scoped { at, captures, keys, scope: *scope, in_window: in_window.as_ref() };
                self.scoped(&scoped, &route, &agg, self.results(aggregators, true, then()))
            }
            NodeKind::Persistent { keys, state, aggregators } => {
                let (key, written) = (kinds(&Shape::keys(keys)), self.setup_extent(*state));
                let bound = aggregators
                    .iter()
                    .map(|it| spans::checked(it.at, "storable", &self.aggregator(op, it, true)));
                let agg = tuple(bound.collect());
                let state = as_if_written(written, &self.keyed_state(keys, *state));
                let state = spans::check(written, "holding", &code!(&__agg, #state));
                let (results, body) = self.results(aggregators, false, then());
                let fields = binding(&Shape::keys(keys), names::field);
                let (emits, results) =
                    (!branches.main.is_empty(), each_row(captures, &code!(#fields, #results), &body));
                (
                    code!(at => { let __agg = #agg; let __state = #state; __trident::Persistent::new(__place, #key, __agg, __state) }),
                    code!(#emits, #results),
                )
            }
            NodeKind::Select { keys, scope, in_window, selection, .. } => {
                let (row, then) = (binding(shape.last_part(), names::field), then());
                let body = code!(let __near = __kept.text(); for #row in __kept.rows() { #then });
                let scoped = Scoped { at, captures, keys, scope: *scope, in_window: in_window.as_ref() };
                self.scoped(
                    &scoped,
                    &code!(Addressed),
                    &select(&kinds(shape.last_part()), selection),
                    (code!(__kept), body),
                )
            }
            NodeKind::Missing | NodeKind::Row(_) => unreachable!("these start no stage"),
        };
        let run = code!(#task.run(__step, #arguments)?);
        if !matches!(self.pipeline.nodes[node].kind, NodeKind::Spout { .. }) {
            return Head { new, run: code!(#run;) };
        }
        // A spout knows how many records it had, which saves counting them.
        let (good, bad) = (self.tally(node, false), self.tally(node, true).into_iter());
        Head { new, run: code!(let __records = #run; #good += __records #(- #bad)*;) }
    }
}
