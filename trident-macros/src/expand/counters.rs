//! Counts the rows of each stream: in a local variable during a stage's loop, and in the run's gauges after it.

use proc_macro2::TokenStream;

use super::names;
use super::spans::code;
use super::Printer;
use crate::pipeline::{NodeId, NodeKind, Tip};

fn own_counter(tip: Tip) -> usize {
    tip.node * 2 + usize::from(tip.aside)
}

impl Printer<'_> {
    /// The counter of a stream's rows, if there is such a stream.
    pub(super) fn counter(&self, tip: Tip) -> Option<usize> {
        let node = &self.pipeline.nodes[tip.node];
        match &node.kind {
            NodeKind::ForEach(_) | NodeKind::Sink { .. } => None,
            _ if tip.aside => node.kind.forks().then_some(own_counter(tip)),
            NodeKind::Row(row) if !row.changes_count() && !node.kind.forks() => self.counter(node.inputs[0]),
            _ => Some(own_counter(tip)),
        }
    }

    /// The variable that counts a stream's rows, unless it shares that of the stream before it.
    pub(super) fn tally(&self, node: NodeId, aside: bool) -> Option<proc_macro2::Ident> {
        let tip = Tip { node, aside };
        self.counter(tip).filter(|&counter| counter == own_counter(tip)).map(names::tally)
    }

    /// A stage's work on one batch, with the counting of these nodes' rows around it.
    pub(super) fn counted(&self, nodes: &[NodeId], work: &TokenStream) -> TokenStream {
        let tips = nodes.iter().flat_map(|&node| [false, true].map(|aside| Tip { node, aside }));
        let tallies = tips.filter_map(|tip| Some((own_counter(tip), self.tally(tip.node, tip.aside)?)));
        let (counters, tallies): (Vec<_>, Vec<_>) = tallies.unzip();
        code!(#(let mut #tallies = 0u64;)* #work #(__step.count(#counters, #tallies);)*)
    }
}
