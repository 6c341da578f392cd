//! Code for `checkpoint`: the store, and what each stateful head tells it about itself.

use proc_macro2::TokenStream;

use super::names;
use super::spans::code;
use super::Printer;
use crate::pipeline::{Aggregator, NodeId, NodeKind, Use};
use crate::plan::Shape;
use crate::suggest::name_of;

fn names_of<'u>(fields: impl IntoIterator<Item = &'u Use>) -> TokenStream {
    let names = fields.into_iter().map(|field| name_of(&field.declared));
    code!(&[#(#names),*])
}

impl Printer<'_> {
    pub(super) fn store(&self) -> Option<TokenStream> {
        let (op, store) = self.pipeline.checkpoint?;
        let (at, store) = (self.pipeline.sites[op].span, names::setup(store));
        Some(code!(at =>
            __trident::require_checkpoint_feature!();
            let __layout = __layout.checkpoint(#op, #store);
        ))
    }

    /// The runtime's `Keeping`, if a checkpoint covers this head.
    pub(super) fn keeping(&self, node: NodeId) -> Option<TokenStream> {
        let kept = self
            .pipeline
            .checkpoint
            .and(self.pipeline.nodes[node].kept())
            .filter(|_| self.pipeline.nodes[node].graph == 0)?;
        let whole_rows = |shape: &Shape| {
            let names = shape.last_part().fields().into_iter().map(|id| name_of(&self.pipeline.fields[id]));
            code!(&[#(#names),*])
        };
        let edges = &self.plan.edges[node];
        let results = |all: &[Aggregator]| {
            let names =
                all.iter().flat_map(|it| it.outputs.fields()).map(|&id| name_of(&self.pipeline.fields[id]));
            code!(&[#(#names),*])
        };
        let (by, rows) = match &self.pipeline.nodes[node].kind {
            NodeKind::Select { by, .. } => (names_of(by), vec![whole_rows(&edges[0])]),
            NodeKind::Join(_) => (code!(&[]), vec![whole_rows(&edges[0]), whole_rows(&edges[1])]),
            // Only their names tell two results of one type apart. A state with one result has a name of its own.
            NodeKind::Aggregate { aggregators, .. } => (results(aggregators), Vec::new()),
            NodeKind::Persistent { aggregators, .. } if aggregators.len() > 1 => {
                (results(aggregators), Vec::new())
            }
            _ => (code!(&[]), Vec::new()),
        };
        let (named_by, keys) = (kept.named_by, names_of(kept.keys));
        Some(
            code!(&__trident::Keeping { named_by: &[#(#named_by),*], keys: #keys, by: #by, rows: &[#(#rows),*] }),
        )
    }
}
