//! A stage: its head, its closure, and its wiring to the stages that it feeds.
//!
//! rustc infers the kinds of a stage's output while it checks that stage's closure, and the next head is built
//! from them. So all closures are defined first, upstream ones first, and wired up afterwards.

use proc_macro2::{Span, TokenStream};

use super::fields::{binding, pairs};
use super::head::Head;
use super::names;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{Action, Closure, FieldId, NodeId, NodeKind, Routing, Row};
use crate::plan::{Branch, Branches, Stage, Tie};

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
        let node = stage.head;
        let upstream =
            stage.upstream.iter().map(|(&before, tie)| match (self.plan.within_graph(before), tie) {
                (before, Tie::Rows) => code!((#before, __trident::Tie::Rows)),
                (before, Tie::Time) => code!((#before, __trident::Tie::Time)),
                (before, Tie::Table) => code!((#before, __trident::Tie::Table)),
            });
        let mut parts = Parts::default();
        self.gather_parts(&stage.branches, &mut parts);
        let (declarations, values, patterns) =
            (parts.declarations, pairs(&parts.values), pairs(&parts.patterns));
        let (part, task, body) = (names::part(node), names::task(node), names::body(node));
        let tasks = names::tasks(self.pipeline.nodes[node].team);
        let (head, run) = self.define_head(node, &code!(#tasks), &stage.branches);
        let nodes = stage.branches.nodes_after(node);
        let (at, run) = (self.captures_at(&nodes), self.counted(&nodes, &run));
        let closure = spans::closure(at, &code!((#task, #patterns), __step), &code!(#run __trident::Ok(())));
        let definition = code!(
            #head
            #declarations
            let #body = __trident::stage_body(&#part, #closure);
        );
        let (graph, rotates) = (names::graph(stage.graph), stage.rotates);
        let place = self.place(node, &code!(#tasks));
        let body = as_if_written(at, &code!(&#body));
        let wire = self.wire(node);
        let wiring = code!(at => #place, &[#(#upstream),*], #rotates);
        let Some(keeping) = self.keeping(node) else {
            return (definition, code!(at => #wire #graph.stage(#wiring, (#part, #values), #body);));
        };
        let head = as_if_written(self.pipeline.sites[self.pipeline.nodes[node].op].span, &part);
        (definition, code!(at => #wire #graph.durable_stage(#keeping, #wiring, #head, #values, #body);))
    }

    pub(super) fn effects_of(&self, graph: usize) -> Vec<NodeId> {
        self.plan.effects.iter().copied().filter(|&node| self.pipeline.nodes[node].graph == graph).collect()
    }

    /// The same for a graph's last stage. All of `for_each` share its closure, so that they can mutate one capture.
    pub(super) fn commit(&self, graph: usize) -> (TokenStream, TokenStream) {
        let (effects, graph) = (&self.effects_of(graph), names::graph(graph));
        let (heads, runs): (Vec<_>, Vec<_>) =
            effects.iter().map(|&node| self.define_head(node, &code!(1), &Branches::default())).unzip();
        let named = |name: fn(NodeId) -> proc_macro2::Ident| {
            pairs(&effects.iter().map(|&node| name(node)).map(|name| code!(#name)).collect::<Vec<_>>())
        };
        let (parts, tasks) = (named(names::part), named(names::task));
        let (at, wires) = (self.captures_at(effects), effects.iter().filter_map(|&node| self.wire(node)));
        let closure = spans::closure(at, &code!(#tasks, __step), &code!(#(#runs)* __trident::Ok(())));
        (code!(#(#heads)*), code!(at => #(#wires)* #graph.last_stage(#parts, #closure);))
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
        if let NodeKind::Join(join) = kind {
            return self.join_kinds(node, join);
        }
        let inputs =
            if matches!(kind, NodeKind::Sink { .. }) { 0 } else { self.pipeline.nodes[node].inputs.len() };
        let mut bindings: TokenStream = (0..inputs)
            .map(|input| {
                let (pattern, port) = (binding(&shapes[input], names::kind), names::port(node, input));
                code!(let #pattern = #port.kind();)
            })
            .collect();
        for ids in self.merged_fields(node) {
            let [first, second, merged] = ids.map(names::kind);
            let at = self.pipeline.fields[ids[1]].span();
            let second = as_if_written(at, &second);
            let same = spans::check(at, "same", &code!(#first, #second));
            let agreed = names::agreed(ids[2]);
            bindings.extend(code!(let (#merged, #agreed) = #same;));
        }
        bindings
    }

    /// The fields that a merge carries; none for any other node.
    fn merged_fields(&self, node: NodeId) -> Vec<[FieldId; 3]> {
        let NodeKind::Merge(fields) = &self.pipeline.nodes[node].kind else { return Vec::new() };
        let carried = self.plan.edges[node][2].fields();
        fields.iter().filter(|ids| carried.contains(&ids[2])).copied().collect()
    }

    /// Where rustc is to show an error about the captures of a closure that runs these nodes: on the one
    /// operation that seems to capture something, or else on the first.
    pub(super) fn captures_at(&self, nodes: &[NodeId]) -> Span {
        let captures = |node: &&NodeId| {
            self.pipeline.nodes[**node].kind.row().and_then(Row::closure).is_some_and(Closure::may_capture)
        };
        let node = match nodes.iter().filter(captures).collect::<Vec<_>>()[..] {
            [only] => Some(only),
            _ => nodes.first(),
        };
        node.map_or_else(Span::call_site, |&node| self.pipeline.sites[self.pipeline.nodes[node].op].span)
    }

    fn gather_parts(&self, branches: &Branches, parts: &mut Parts) {
        for branch in branches.main.iter().chain(&branches.aside) {
            match branch {
                Branch::Send { to, input } => {
                    let (port, outlet, part) =
                        (names::port(*to, *input), names::outlet(*to, *input), names::part(*to));
                    let inlet = match (&self.pipeline.nodes[*to].kind, input) {
                        (NodeKind::Repartition(Routing::ByKey(_)), _) => code!(keyed_inlet),
                        (NodeKind::Join(_), 0) => code!(left_inlet),
                        (NodeKind::Join(_), _) => code!(right_inlet),
                        _ => code!(inlet),
                    };
                    parts.declarations.extend(code!(let #port = __trident::Port::new();));
                    let agreed = match &self.pipeline.nodes[*to].kind {
                        NodeKind::Join(join) => self.join_agreements(*to, join),
                        _ => self.merged_fields(*to).into_iter().map(|ids| names::agreed(ids[2])).collect(),
                    };
                    let agreed = agreed.into_iter().filter(|_| *input == 1);
                    parts.values.push(agreed.fold(
                        code!(#part.#inlet(#input)),
                        |inlet, agreed| code!(__trident::given(#agreed, #inlet)),
                    ));
                    parts.patterns.push(code!(#outlet));
                }
                Branch::Fused(node, after) => {
                    if let NodeKind::Row(Row { action: Action::Bolt { bolt, .. }, .. }) =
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
