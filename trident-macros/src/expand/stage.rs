//! A stage: its head, its closure, and its wiring to the stages that it feeds.
//!
//! rustc infers the kinds of a stage's output while it checks that stage's closure, and the next head is built
//! from them. So all closures are defined first, upstream ones first, and wired up afterwards.

use proc_macro2::TokenStream;

use super::fields::binding;
use super::head::Head;
use super::names::{self, as_if_written, code, pairs};
use super::Printer;
use crate::pipeline::{Action, Kind, NodeId, Routing, Row};
use crate::plan::{Branches, Stage, Step};

/// The parts of a stage besides its head.
#[derive(Default)]
struct Parts {
    /// What has to exist before the closure.
    declarations: TokenStream,
    values: Vec<TokenStream>,
    /// What the closure calls each one's instance.
    patterns: Vec<TokenStream>,
}

impl Printer<'_> {
    /// Returns the stage's definition, and the statement that adds it to the graph.
    pub(super) fn stage(&self, stage: &Stage) -> (TokenStream, TokenStream) {
        let (node, upstream) = (stage.head, &stage.upstream);
        let mut parts = Parts::default();
        self.gather_parts(&stage.branches, &mut parts);
        let (declarations, values, patterns) =
            (parts.declarations, pairs(&parts.values), pairs(&parts.patterns));
        let (part, task, body) = (names::part(node), names::task(node), names::body(node));
        let tasks = names::tasks(self.pipeline.nodes[node].team);
        let (head, run) = self.define_head(node, &code!(#tasks), &stage.branches);
        let definition = code!(
            #head
            #declarations
            let #body = __trident::stage_body(&#part, |(#task, #patterns), __step| { #run __trident::Ok(()) });
        );
        let kind = &self.pipeline.nodes[node].kind;
        let rotates =
            matches!(kind, Kind::Spout { .. } | Kind::Merge(_) | Kind::Repartition(Routing::Shuffle));
        let place = self.place(node, &code!(#tasks));
        (definition, code!(__graph.stage(#place, &[#(#upstream),*], #rotates, (#part, #values), &#body);))
    }

    /// The same for the last stage. All of `for_each` share its closure, so that they can mutate one capture.
    pub(super) fn commit(&self) -> (TokenStream, TokenStream) {
        let effects = &self.plan.effects;
        let (heads, runs): (Vec<_>, Vec<_>) =
            effects.iter().map(|&node| self.define_head(node, &code!(1), &Branches::default())).unzip();
        let named = |name: fn(NodeId) -> proc_macro2::Ident| {
            pairs(&effects.iter().map(|&node| name(node)).map(|name| code!(#name)).collect::<Vec<_>>())
        };
        let (parts, tasks) = (named(names::part), named(names::task));
        (code!(#(#heads)*), code!(__graph.commit(#parts, |#tasks, __step| { #(#runs)* __trident::Ok(()) });))
    }

    fn place(&self, node: NodeId, tasks: &TokenStream) -> TokenStream {
        let op = self.pipeline.nodes[node].op;
        code!(__trident::Place { op: #op, tasks: #tasks })
    }

    fn define_head(
        &self,
        node: NodeId,
        tasks: &TokenStream,
        branches: &Branches,
    ) -> (TokenStream, TokenStream) {
        let Head { new, run } = self.head(node, branches);
        let (part, place, kinds) = (names::part(node), self.place(node, tasks), self.input_kinds(node));
        (code!(#kinds let #part = { let __place = #place; #new };), run)
    }

    /// Binds the kinds of the fields that come in.
    fn input_kinds(&self, node: NodeId) -> TokenStream {
        let (shapes, kind) = (&self.plan.edges[node], &self.pipeline.nodes[node].kind);
        let inputs =
            if matches!(kind, Kind::Sink { .. }) { 0 } else { self.pipeline.nodes[node].inputs.len() };
        let mut bindings: TokenStream = (0..inputs)
            .map(|input| {
                let (pattern, port) = (binding(&shapes[input], names::kind), names::port(node, input));
                code!(let #pattern = #port.kind();)
            })
            .collect();
        if let Kind::Merge(fields) = kind {
            let at = self.pipeline.sites[self.pipeline.nodes[node].op].span;
            for ids in fields.iter().filter(|ids| shapes[2].fields().contains(&ids[2])) {
                let [first, second, merged] = ids.map(names::kind);
                let second = as_if_written(at, &second);
                bindings.extend(code!(at => let #merged = __trident::same(#first, #second);));
            }
        }
        bindings
    }

    fn gather_parts(&self, branches: &Branches, parts: &mut Parts) {
        for step in branches.main.iter().chain(&branches.aside) {
            match step {
                Step::Send { to, input } => {
                    let (port, outlet, part) =
                        (names::port(*to, *input), names::outlet(*to, *input), names::part(*to));
                    let is_keyed =
                        matches!(self.pipeline.nodes[*to].kind, Kind::Repartition(Routing::ByKey(_)));
                    let inlet = if is_keyed { code!(keyed_inlet) } else { code!(inlet) };
                    parts.declarations.extend(code!(let #port = __trident::Port::new();));
                    parts.values.push(code!(#part.#inlet(#input)));
                    parts.patterns.push(code!(#outlet));
                }
                Step::Fused(node, after) => {
                    if let Kind::Row(Row { action: Action::Bolt { bolt, .. }, .. }) =
                        &self.pipeline.nodes[*node].kind
                    {
                        let (part, tag, task, bolt) =
                            (names::part(*node), names::tag(*node), names::task(*node), names::setup(*bolt));
                        let op = self.pipeline.nodes[*node].op;
                        parts
                            .declarations
                            .extend(code!(let (#part, #tag) = __trident::Hosted::new(#op, #bolt);));
                        parts.values.push(code!(#part));
                        parts.patterns.push(code!(#task));
                    }
                    self.gather_parts(after, parts);
                }
            }
        }
    }
}
