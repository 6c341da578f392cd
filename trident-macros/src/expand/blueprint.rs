//! What a topology can tell about itself: its plan as static data, with its names and hints.

use proc_macro2::TokenStream;

use super::fields::optional;
use super::names;
use super::spans::code;
use super::Printer;
use crate::pipeline::{Action, NodeId, NodeKind, Routing, Row, Tip, Use};
use crate::suggest::name_of;

impl Printer<'_> {
    /// A closure from the setup values to the runtime's `Sketch`.
    pub(super) fn sketch(&self, setup_names: &[TokenStream]) -> TokenStream {
        let sites = self.pipeline.sites.iter().enumerate();
        let names =
            sites.filter_map(|(op, site)| site.name.map(names::setup).map(|name| code!(.name(#op, #name))));
        let states =
            self.pipeline.nodes.iter().filter_map(|node| Some((node.op, names::setup(node.kind.state()?))));
        let states = states.map(|(op, state)| code!(.state(#op, #state.name())));
        let hints =
            self.pipeline.teams.iter().enumerate().flat_map(|(team, hints)| {
                hints.iter().map(move |&(op, hint)| (team, op, names::setup(hint)))
            });
        let hints = hints.map(|(team, op, hint)| code!(.hint(#team, #op, #hint)));
        let blueprint = self.blueprint();
        let cluster = self
            .pipeline
            .cluster
            .map(|(_, cluster)| names::setup(cluster))
            .map(|name| code!(.cluster(#name)));
        code!(|(#(#setup_names,)*)| __trident::Sketch::new(&#blueprint) #(#names)* #(#states)* #(#hints)* #cluster)
    }

    fn blueprint(&self) -> TokenStream {
        let (mut stages, mut shown) = (Vec::new(), Vec::new());
        for graph in 0..=self.pipeline.functions.len() {
            for stage in self.plan.stages.iter().filter(|stage| stage.graph == graph) {
                shown.extend(
                    stage.branches.nodes_after(stage.head).into_iter().map(|node| (node, stages.len())),
                );
                stages.push(optional(Some(self.pipeline.nodes[stage.head].team)));
            }
            shown.extend(self.effects_of(graph).into_iter().map(|node| (node, stages.len())));
            stages.push(optional(None::<usize>));
        }
        shown.retain(|&(node, _)| !self.is_hidden(node));
        shown.sort_unstable();
        let nodes = shown.iter().map(|&(node, stage)| {
            let inputs = (0..self.pipeline.nodes[node].inputs.len()).map(|input| self.edge(node, input, &shown));
            let (op, counters) = (self.pipeline.nodes[node].op, [false, true].map(|aside| Tip { node, aside }));
            let counters = counters.map(|tip| optional(self.counter(tip)));
            code!(__trident::PlannedNode { op: #op, stage: #stage, inputs: &[#(#inputs),*], counters: [#(#counters),*] })
        });
        let sites = self.pipeline.sites.iter().map(|site| {
            let (kind, line) = (site.kind, site.span.start().line as u32);
            code!((#kind, #line))
        });
        // Inside another macro, `file!()` would name the file that calls that one, while the lines are its own.
        let file = self.pipeline.sites.first().map(|site| site.span.file()).unwrap_or_default();
        let counters = self.pipeline.nodes.len() * 2;
        code!(__trident::Blueprint {
            file: #file,
            operations: &[#(#sites),*],
            nodes: &[#(#nodes),*],
            stages: &[#(#stages),*],
            counters: #counters,
        })
    }

    /// `event_time` is two nodes, and shown as the second.
    fn is_hidden(&self, node: NodeId) -> bool {
        matches!(
            self.pipeline.nodes[node].kind,
            NodeKind::Row(Row { action: Action::Stamp { from: Some(_), .. }, .. })
        )
    }

    fn edge(&self, to: NodeId, input: usize, shown: &[(NodeId, usize)]) -> TokenStream {
        let mut tip = self.pipeline.nodes[to].inputs[input];
        if self.is_hidden(tip.node) {
            tip = self.pipeline.nodes[tip.node].inputs[0];
        }
        let from = shown.partition_point(|&(node, _)| node < tip.node);
        let is_late = matches!(self.pipeline.nodes[tip.node].kind, NodeKind::EventTime { .. });
        let branch = if !tip.aside {
            ""
        } else if is_late {
            "late"
        } else {
            "errors"
        };
        let (kind, routing) = (&self.pipeline.nodes[to].kind, routing(&self.pipeline.nodes[to].kind, input));
        let ids = self.plan.edges[to]
            .get(input)
            .map_or_else(|| self.plan.live[to].iter().copied().collect(), |it| it.fields());
        let mut fields: Vec<_> = match kind {
            NodeKind::Sink { fields, .. } => fields.iter().map(|field| name_of(&field.declared)).collect(),
            _ => ids.into_iter().map(|id| name_of(&self.pipeline.fields[id])).collect(),
        };
        let mut seen = std::collections::BTreeSet::new();
        fields.retain(|name| !["_time", "_window"].contains(&name.as_str()) && seen.insert(name.clone()));
        code!(__trident::Edge { from: #from, branch: #branch, routing: #routing, fields: &[#(#fields),*] })
    }
}

/// How the rows of one input reach a node's tasks.
fn routing(kind: &NodeKind, input: usize) -> String {
    let by = |keys: Vec<&Use>| match keys.iter().map(|key| name_of(&key.declared)).collect::<Vec<_>>() {
        names if names.is_empty() => "global".to_owned(),
        names => format!("by {}", names.join(", ")),
    };
    let fixed = match kind {
        NodeKind::Missing | NodeKind::Spout { .. } | NodeKind::Row(_) => "",
        NodeKind::EventTime { .. }
        | NodeKind::Query { .. }
        | NodeKind::Await { .. }
        | NodeKind::Aggregate { is_local: true, .. } => "forward",
        NodeKind::Repartition(Routing::Shuffle) | NodeKind::Merge(_) => "shuffle",
        NodeKind::Repartition(Routing::LocalShuffle) => "local_or_shuffle",
        NodeKind::Repartition(Routing::Broadcast) => "broadcast",
        NodeKind::Repartition(Routing::Global) | NodeKind::ForEach(_) | NodeKind::Sink { .. } => "global",
        NodeKind::Repartition(Routing::BatchGlobal) => "batch_global",
        NodeKind::Repartition(Routing::Chosen(..)) => "partition",
        NodeKind::Repartition(Routing::ByKey(keys))
        | NodeKind::Aggregate { keys, .. }
        | NodeKind::Persistent { keys, .. }
        | NodeKind::Select { keys, .. }
        | NodeKind::Scan { keys, .. } => return by(keys.iter().collect()),
        NodeKind::Join(join) => return by(join.keys.iter().map(|sides| &sides[input]).collect()),
    };
    fixed.to_owned()
}
