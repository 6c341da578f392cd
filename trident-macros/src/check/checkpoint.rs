//! The statements `checkpoint` and `cluster`, and the names that a checkpoint needs.

use proc_macro2::Span;

use super::Checker;
use crate::pipeline::Setup;
use crate::syntax::Code;

impl Checker<'_> {
    pub(super) fn checkpoint(&mut self, at: Span, store: Code) {
        if self.pipeline.checkpoint.is_some() {
            return self.report.error(at, "a topology has one checkpoint; remove this second one");
        }
        self.pipeline.checkpoint =
            Some((self.site("checkpoint", at), self.setup(Setup::Checked("store", store))));
    }

    pub(super) fn cluster(&mut self, at: Span, cluster: Code) {
        if self.pipeline.cluster.is_some() {
            return self.report.error(at, "a topology has one cluster; remove this second one");
        }
        self.pipeline.cluster =
            Some((self.site("cluster", at), self.setup(Setup::Checked("transport", cluster))));
    }

    /// What is stored is found again by its name, since lines and positions change with every edit.
    pub(super) fn require_names(&mut self) {
        for node in
            self.pipeline.nodes.iter().filter(|node| self.pipeline.checkpoint.is_some() && node.graph == 0)
        {
            let Some(kept) = node.kept().filter(|kept| kept.needs_name) else { continue };
            if kept.named_by.iter().all(|&op| self.pipeline.sites[op].name.is_none()) {
                let site = &self.pipeline.sites[node.op];
                let message = format!(
                    "this `{}` keeps rows from batch to batch, so the checkpoint needs a name for it\n\
                     write `.name(\"…\")` directly after it",
                    site.kind
                );
                self.report.error(site.span, message);
            }
        }
    }
}
