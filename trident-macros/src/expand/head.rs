//! The heads of stages: the runtime object for each, and the loop over its output.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

use super::closure::Role;
use super::fields::{binding, kinds, tuple};
use super::names::{self, as_if_written, code};
use super::row::stop;
use super::Printer;
use crate::pipeline::{
    Aggregator, FieldId, InWindow, Kind, NodeId, OnError, OpId, Routing, Scope, Selection, SetupId, Use,
};
use crate::plan::{Branches, Shape};
use crate::syntax::Schema;

/// The code for one head.
pub struct Head {
    /// Makes its part, from `__place` and the kinds of its input.
    pub new: TokenStream,
    /// Runs one batch on its task.
    pub run: TokenStream,
}

/// What aggregates and selections have in common.
struct Scoped<'a> {
    at: Span,
    captures: Span,
    keys: &'a [Use],
    scope: Scope,
    in_window: Option<&'a InWindow>,
}

fn keys_shape(keys: &[Use]) -> Shape {
    Shape::of(keys.iter().cloned(), Shape::Key)
}

/// The closure that a head calls for each row. It is inlined, so that the stage is one loop.
pub fn each_row(at: Span, parameters: &TokenStream, body: &TokenStream) -> TokenStream {
    let closure = names::closure(at, parameters, &code!(#body __trident::Ok(())));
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
                code!(__trident::Rows::new(__place, #kind, __trident::Route::#route)),
                each_row(captures, &code!(#row, __near), &body),
            )
        };
        let (new, arguments) = match &self.pipeline.nodes[node].kind {
            Kind::Spout { source, schema, bad_records } => {
                self.spout(captures, node, *source, schema, *bad_records, branches)
            }
            Kind::Repartition(Routing::Shuffle) | Kind::Merge(_) => rows(code!(Slices), then()),
            Kind::Repartition(Routing::LocalShuffle) => rows(code!(LocalSlices), then()),
            Kind::Repartition(Routing::Broadcast) => rows(code!(Broadcast), then()),
            Kind::Repartition(Routing::Global) => rows(code!(Global), then()),
            Kind::Repartition(Routing::BatchGlobal) => rows(code!(BatchGlobal), then()),
            Kind::Repartition(Routing::ByKey(_) | Routing::Chosen(..)) => rows(code!(Addressed), then()),
            Kind::ForEach(effect) => rows(code!(Global), self.row(node, effect, branches)),
            Kind::Sink { sink, fields } => {
                let (port, names) = (
                    names::port(node, 0),
                    fields.iter().map(|field| crate::suggest::name_of(&field.declared)),
                );
                let written = self.setup_as_written(*sink);
                let sink = names::check(self.setup_extent(*sink), "sink", &code!(&#port, #written));
                let new = code!(at => __trident::Delivery::new(__place, &#port, &[#(#names),*], #sink));
                (new, TokenStream::new())
            }
            Kind::EventTime { lateness, timeline, spout, .. } => {
                let (timeline, lateness) = (self.timeline(*timeline), names::setup(*lateness));
                let (stage, timely, late) =
                    (self.plan.stages_of(&[*spout]), then(), self.steps(&branches.aside));
                let tally = self.tally(node, true);
                let body = code!(if __is_timely { #timely } else { #tally += 1; #late });
                (
                    code!(at => __trident::EventTime::new(__place, #kind, #timeline, #(#stage)*, #lateness)),
                    each_row(captures, &code!(#row, __is_timely, __near), &body),
                )
            }
            Kind::Query { source, keys, outputs } => {
                self.query(captures, node, (*source, keys.as_deref(), outputs), &then())
            }
            Kind::Await { step, concurrency } => {
                self.awaiting(captures, node, (step, *concurrency), branches)
            }
            Kind::Join(join) => self.join(captures, node, join, &then()),
            Kind::Scan { keys, state, step } => {
                let (key, rest) =
                    (binding(&keys_shape(keys), names::field), binding(shape.last_part(), names::field));
                let is_key_read = keys.iter().any(|key| self.plan.live[node].contains(&key.id));
                let key = is_key_read.then(|| code!(let #key = __key.view();));
                let (state, body) = (self.keyed_state(keys, *state), self.row(node, step, branches));
                (
                    code!(at => __trident::Scan::new(__place, #kind, #state)),
                    each_row(captures, &code!(__key, #rest, __carried, __near), &code!(#key #body)),
                )
            }
            Kind::Aggregate { keys, scope, in_window, is_local, aggregators } => {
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
            Kind::Persistent { keys, state, aggregators } => {
                let (key, written) = (kinds(&keys_shape(keys)), self.setup_extent(*state));
                let bound = aggregators
                    .iter()
                    .map(|it| names::checked(it.at, "storable", &self.aggregator(op, it, true)));
                let agg = tuple(bound.collect());
                let state = as_if_written(written, &self.keyed_state(keys, *state));
                let state = names::check(written, "holding", &code!(&__agg, #state));
                let (results, body) = self.results(aggregators, false, then());
                let fields = binding(&keys_shape(keys), names::field);
                let (emits, results) =
                    (!branches.main.is_empty(), each_row(captures, &code!(#fields, #results), &body));
                (
                    code!(at => { let __agg = #agg; let __state = #state; __trident::Persistent::new(__place, #key, __agg, __state) }),
                    code!(#emits, #results),
                )
            }
            Kind::Select { keys, scope, in_window, selection, .. } => {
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
            Kind::Missing | Kind::Row(_) => unreachable!("these start no stage"),
        };
        let run = code!(#task.run(__step, #arguments)?);
        if !matches!(self.pipeline.nodes[node].kind, Kind::Spout { .. }) {
            return Head { new, run: code!(#run;) };
        }
        // A spout knows how many records it had, which saves counting them.
        let (good, bad) = (self.tally(node, false), self.tally(node, true).into_iter());
        Head { new, run: code!(let __records = #run; #good += __records #(- #bad)*;) }
    }

    fn spout(
        &self,
        captures: Span,
        node: NodeId,
        source: usize,
        schema: &Schema<FieldId>,
        bad_records: Option<[FieldId; 2]>,
        branches: &Branches,
    ) -> (TokenStream, TokenStream) {
        let (sources, births, then) =
            (names::setup(source), self.spout_births(schema), self.steps(&branches.main));
        let fields = match schema {
            Schema::Typed { fields, .. } => fields.iter().map(|(id, _)| *id).collect(),
            Schema::Struct(pattern) => pattern.fields().into_iter().copied().collect::<Vec<_>>(),
        };
        let (is_struct, op) = (matches!(schema, Schema::Struct(_)), self.pipeline.nodes[node].op);
        let names = fields.iter().map(|&id| crate::suggest::name_of(&self.pipeline.fields[id]));
        let is_read = fields.iter().map(|id| self.plan.live[node].contains(id));
        let declared = code!(&__trident::Schema { is_struct: #is_struct, names: &[#(#names),*], is_read: &[#(#is_read),*] });
        let (kinds, views): (Vec<_>, Vec<_>) =
            fields.into_iter().map(|id| (names::kind(id), names::field(id))).unzip();
        let weigh = code!(|__row| { #births 0 #(+ __trident::weight(#kinds, #views))* });
        let bad = match bad_records {
            Some([raw, error]) => {
                self.aside(node, &[(raw, code!(__bad.raw)), (error, code!(__bad.error))], branches)
            }
            None => {
                let stop = stop(op);
                code!(let __error = __bad.error; #stop;)
            }
        };
        // rustc names `record` if a field that borrows from it leaves the stage.
        let body = code!(match record { __trident::Ok(__row) => { #births #then } __trident::Err(__bad) => { #bad } });
        (
            code!(__trident::Intake::new(__place, #sources, #declared, #weigh)),
            each_row(captures, &code!(captures => record, __near), &body),
        )
    }

    /// A state, checked to have these keys.
    fn keyed_state(&self, keys: &[Use], state: SetupId) -> TokenStream {
        let (key, written) = (kinds(&keys_shape(keys)), self.setup_as_written(state));
        names::check(self.setup_extent(state), "keyed_by", &code!(#key, #written))
    }

    /// An aggregator, bound to its fields. `has_rows` says whether a scope surely has a row.
    fn aggregator(&self, op: OpId, aggregator: &Aggregator, has_rows: bool) -> TokenStream {
        let &Aggregator { ref inputs, at, value, ref fold, .. } = aggregator;
        let shape = Shape::of(inputs.clone(), Shape::Named);
        let (kind, row, written) =
            (kinds(&shape), binding(&shape, names::field), self.setup_as_written(value));
        let Some((closure, on_error)) = fold else {
            let presence = if has_rows { code!(Certain) } else { code!(Uncertain) };
            return names::check(
                self.setup_extent(value),
                "bind",
                &code!(#kind, __trident::#presence, #written),
            );
        };
        let next = closure.evaluate(op, Role::Makes, *on_error, &TokenStream::new());
        let (out, stop) = (as_if_written(closure.extent(), &code!(__out)), stop(op));
        let arms = match on_error {
            OnError::Infallible => code!(at => __out => __trident::Ok(#out)),
            _ => code!(__trident::Ok(__out) => __trident::Ok(#out), __trident::Err(__error) => #stop),
        };
        code!(at => __trident::fold(#kind, #written, |__carried, #row| { let __next = #next; match __next { #arms } }))
    }

    /// The head that runs `agg` for each key and scope. `result` is a pattern for its result, and the code for it.
    fn scoped(
        &self,
        scoped: &Scoped<'_>,
        route: &TokenStream,
        agg: &TokenStream,
        result: (TokenStream, TokenStream),
    ) -> (TokenStream, TokenStream) {
        let (&Scoped { at, captures, keys, scope, in_window }, (result, body)) = (scoped, result);
        let (key, fields) = (kinds(&keys_shape(keys)), binding(&keys_shape(keys), names::field));
        if let Some(in_window) = in_window {
            let ((moment, windows), births) = (self.windows(in_window), self.window_births(in_window.makes));
            let new = code!(at => __trident::Windowed::new(__place, #moment, #key, __trident::Route::#route, #windows, #agg));
            return (new, each_row(captures, &code!(__window, #fields, #result), &code!(#births #body)));
        }
        let scope = if let Scope::WholeInput(op) = scope { code!(WholeInput(#op)) } else { code!(Batch) };
        let new = code!(at => __trident::Aggregate::new(__place, #key, __trident::Route::#route, __trident::Scope::#scope, #agg));
        (new, each_row(captures, &code!(#fields, #result), &body))
    }

    /// A pattern for the aggregators' results, and the code for them. If they are lists of rows, they multiply out.
    fn results(
        &self,
        aggregators: &[Aggregator],
        are_lists: bool,
        then: TokenStream,
    ) -> (TokenStream, TokenStream) {
        let results =
            tuple((0..aggregators.len()).map(|index| names::result(index).into_token_stream()).collect());
        let body = aggregators.iter().enumerate().rev().fold(then, |then, (index, aggregator)| {
            let result = names::result(index);
            let births = self.births(&aggregator.outputs, &result.to_token_stream());
            if are_lists {
                code!(for #result in #result { #births #then })
            } else {
                code!(#births #then)
            }
        });
        (results, code!(let __near: &[__trident::Byte] = &[]; #body))
    }
}

/// The aggregator that selects rows of this kind.
fn select(kind: &TokenStream, selection: &Selection) -> TokenStream {
    match *selection {
        Selection::Sort { descending, limit: None } => code!(__trident::Sort::all(#kind, #descending)),
        Selection::Sort { descending, limit: Some(limit) } => {
            let limit = names::setup(limit);
            code!(__trident::Sort::first(#kind, #descending, #limit))
        }
        Selection::Take(limit) => {
            let limit = names::setup(limit);
            code!(__trident::Take::new(#kind, #limit))
        }
        Selection::Best { descending } => code!(__trident::Best::new(#kind, #descending)),
        Selection::Distinct => code!(__trident::Distinct::new(#kind)),
    }
}
