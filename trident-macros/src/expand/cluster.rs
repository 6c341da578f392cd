//! Code for `cluster`: the transport, and the edges on which rows may go to another process.

use proc_macro2::TokenStream;

use super::names::{self, code};
use super::Printer;
use crate::pipeline::{Kind, NodeId};

impl Printer<'_> {
    pub(super) fn transport(&self) -> Option<TokenStream> {
        let (op, cluster) = self.pipeline.cluster?;
        let (at, cluster) = (self.pipeline.sites[op].span, names::setup(cluster));
        Some(code!(at =>
            __trident::require_cluster_feature!();
            let __layout = __layout.cluster(#op, #cluster);
        ))
    }

    /// Whether the rows that a head or an effect is sent may come from another process.
    pub(super) fn crosses_processes(&self, node: NodeId) -> bool {
        let node = &self.pipeline.nodes[node];
        let stays_in_task = matches!(
            node.kind,
            Kind::Spout { .. }
                | Kind::Row(_)
                | Kind::EventTime { .. }
                | Kind::Query { .. }
                | Kind::Await { .. }
                | Kind::Aggregate { is_local: true, .. }
        );
        self.pipeline.cluster.is_some() && node.graph == 0 && !stays_in_task
    }

    /// The statement that connects a head or an effect to the other processes, if it needs them.
    pub(super) fn wire(&self, node: NodeId) -> Option<TokenStream> {
        let (graph, part) = (names::graph(self.pipeline.nodes[node].graph), names::part(node));
        let is_query =
            self.pipeline.cluster.is_some() && matches!(self.pipeline.nodes[node].kind, Kind::Query { .. });
        let head =
            names::checked(self.pipeline.sites[self.pipeline.nodes[node].op].span, "wired", &code!(&#part));
        (is_query || self.crosses_processes(node)).then(|| code!(#graph.wire(#head);))
    }
}
