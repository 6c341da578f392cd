//! What a topology can tell about itself: its plan as static data, and the counting of its rows.

use proc_macro2::TokenStream;

use super::names::{self, code};
use super::Printer;
use crate::pipeline::{Action, Kind, NodeId, OnError, Routing, Row, Tip, Use};
use crate::plan::Branches;
use crate::suggest::name_of;

fn optional(value: Option<usize>) -> TokenStream {
    value.map_or_else(|| code!(__trident::None), |value| code!(__trident::Some(#value)))
}

fn own_counter(tip: Tip) -> usize {
    tip.node * 2 + usize::from(tip.aside)
}

impl Printer<'_> {
    /// The counter of a stream's rows, if there is such a stream.
    fn counter(&self, tip: Tip) -> Option<usize> {
        let node = &self.pipeline.nodes[tip.node];
        let forks = match &node.kind {
            Kind::Spout { bad_records, .. } => bad_records.is_some(),
            Kind::EventTime { .. } => true,
            kind => kind.row().is_some_and(|row| matches!(row.on_error, OnError::Split(_))),
        };
        match &node.kind {
            Kind::ForEach(_) | Kind::Sink { .. } => None,
            _ if tip.aside => forks.then_some(own_counter(tip)),
            Kind::Row(Row { action: Action::Filter(_) | Action::Each(..) | Action::Bolt { .. }, .. }) => {
                Some(own_counter(tip))
            }
            Kind::Row(_) if !forks => self.counter(node.inputs[0]),
            _ => Some(own_counter(tip)),
        }
    }

    /// The variable that counts a stream's rows, unless it shares that of the stream before it.
    pub(super) fn tally(&self, node: NodeId, aside: bool) -> Option<proc_macro2::Ident> {
        let tip = Tip { node, aside };
        self.counter(tip).filter(|&counter| counter == own_counter(tip)).map(names::tally)
    }

    /// The code for each row that `node` passes on.
    pub(super) fn then(&self, node: NodeId, branches: &Branches) -> TokenStream {
        let (tally, steps) = (self.tally(node, false).into_iter(), self.steps(&branches.main));
        code!(#(#tally += 1;)* #steps)
    }

    /// A stage's work on one batch, with the counting of these nodes' rows around it.
    pub(super) fn counted(&self, nodes: &[NodeId], work: &TokenStream) -> TokenStream {
        let tips = nodes.iter().flat_map(|&node| [false, true].map(|aside| Tip { node, aside }));
        let tallies = tips.filter_map(|tip| Some((own_counter(tip), self.tally(tip.node, tip.aside)?)));
        let (counters, tallies): (Vec<_>, Vec<_>) = tallies.unzip();
        code!(#(let mut #tallies = 0u64;)* #work #(__step.count(#counters, #tallies);)*)
    }

    /// A closure from the setup values to the runtime's `Sketch`.
    pub(super) fn sketch(&self, setup_names: &[TokenStream]) -> TokenStream {
        let sites = self.pipeline.sites.iter().enumerate();
        let names =
            sites.filter_map(|(op, site)| site.name.map(names::setup).map(|name| code!(.name(#op, #name))));
        let states = self.pipeline.nodes.iter().filter_map(|node| match node.kind {
            Kind::Persistent { state, .. } | Kind::Scan { state, .. } => Some((node.op, names::setup(state))),
            _ => None,
        });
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
            stages.push(optional(None));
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
            Kind::Row(Row { action: Action::Stamp { from: Some(_), .. }, .. })
        )
    }

    fn edge(&self, to: NodeId, input: usize, shown: &[(NodeId, usize)]) -> TokenStream {
        let mut tip = self.pipeline.nodes[to].inputs[input];
        if self.is_hidden(tip.node) {
            tip = self.pipeline.nodes[tip.node].inputs[0];
        }
        let from = shown.partition_point(|&(node, _)| node < tip.node);
        let is_late = matches!(self.pipeline.nodes[tip.node].kind, Kind::EventTime { .. });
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
            Kind::Sink { fields, .. } => fields.iter().map(|field| name_of(&field.declared)).collect(),
            _ => ids.into_iter().map(|id| name_of(&self.pipeline.fields[id])).collect(),
        };
        let mut seen = std::collections::BTreeSet::new();
        fields.retain(|name| !["_time", "_window"].contains(&name.as_str()) && seen.insert(name.clone()));
        code!(__trident::Edge { from: #from, branch: #branch, routing: #routing, fields: &[#(#fields),*] })
    }
}

/// How the rows of one input reach a node's tasks.
fn routing(kind: &Kind, input: usize) -> String {
    let by = |keys: Vec<&Use>| match keys.iter().map(|key| name_of(&key.declared)).collect::<Vec<_>>() {
        names if names.is_empty() => "global".to_owned(),
        names => format!("by {}", names.join(", ")),
    };
    let fixed = match kind {
        Kind::Missing | Kind::Spout { .. } | Kind::Row(_) => "",
        Kind::EventTime { .. }
        | Kind::Query { .. }
        | Kind::Await { .. }
        | Kind::Aggregate { is_local: true, .. } => "forward",
        Kind::Repartition(Routing::Shuffle) | Kind::Merge(_) => "shuffle",
        Kind::Repartition(Routing::LocalShuffle) => "local_or_shuffle",
        Kind::Repartition(Routing::Broadcast) => "broadcast",
        Kind::Repartition(Routing::Global) | Kind::ForEach(_) | Kind::Sink { .. } => "global",
        Kind::Repartition(Routing::BatchGlobal) => "batch_global",
        Kind::Repartition(Routing::Chosen(..)) => "partition",
        Kind::Repartition(Routing::ByKey(keys))
        | Kind::Aggregate { keys, .. }
        | Kind::Persistent { keys, .. }
        | Kind::Select { keys, .. }
        | Kind::Scan { keys, .. } => return by(keys.iter().collect()),
        Kind::Join(join) => return by(join.keys.iter().map(|sides| &sides[input]).collect()),
    };
    fixed.to_owned()
}
