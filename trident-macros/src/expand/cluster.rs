//! Code for `cluster`: the transport, the edges on which rows may go to another process, and the values that
//! all processes must share.

use proc_macro2::TokenStream;

use super::names;
use super::spans::{self, code};
use super::Printer;
use crate::pipeline::{NodeId, NodeKind};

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
        self.pipeline.cluster.is_some() && node.graph == 0 && !node.kind.stays_in_task()
    }

    /// The statements that have the processes compare the lengths and limits that operations were given.
    fn agreements(&self) -> TokenStream {
        let windows = self.pipeline.windows.iter();
        let lengths = windows.flat_map(|(window, lengths)| lengths.iter().map(|&length| (window.op, length)));
        let limits = self.pipeline.nodes.iter().filter_map(|node| Some((node.op, node.kind.limit()?)));
        let graph = names::graph(0);
        let values = lengths.chain(limits).map(|(op, setup)| (op, names::setup(setup)));
        values.map(|(op, value)| code!(#graph.agree_on(#op, &#value);)).collect()
    }

    /// What connects a head or an effect to the other processes, if it needs them. The first head also brings
    /// the agreements.
    pub(super) fn wire(&self, node: NodeId) -> Option<TokenStream> {
        self.pipeline.cluster?;
        let (graph, part) = (names::graph(self.pipeline.nodes[node].graph), names::part(node));
        let is_query = matches!(self.pipeline.nodes[node].kind, NodeKind::Query { .. });
        let head =
            spans::checked(self.pipeline.sites[self.pipeline.nodes[node].op].span, "wired", &code!(&#part));
        let wire = (is_query || self.crosses_processes(node)).then(|| code!(#graph.wire(#head);));
        let agreements = (node == 0).then(|| self.agreements());
        Some(code!(#agreements #wire))
    }
}
