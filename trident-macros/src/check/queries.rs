//! `state_query`, and the chains of DRPC requests that end in `reply`.

use proc_macro2::Span;
use quote::quote;

use super::arguments::Application;
use super::chain::{Outcome, Step};
use super::fields::limit_width;
use super::stream::Stream;
use super::Checker;
use crate::pipeline::{Action, NodeId, NodeKind, Row, Setup, SetupId};
use crate::report::Mistake;
use crate::suggest::nearest;
use crate::syntax::Code;

/// A `reply`, until all statements are known.
pub struct Reply {
    at: Span,
    /// Where its stream ends.
    node: NodeId,
    sink: SetupId,
    fields: usize,
}

impl Checker<'_> {
    pub(super) fn state_query(&mut self, stream: &mut Stream, step: &Step) -> Result<(), Mistake> {
        let [source, argument] = step.exactly()?;
        let expected = |guess: &str| {
            step.wrong(argument.value.at, &format!("expected `Get(fields…)` or `Entries()`{guess}"))
        };
        let application = Application::of(&argument.value).ok_or_else(|| expected(""))?;
        let lists_all = application.calls("Entries");
        if !lists_all && !application.calls("Get") {
            let (names, callee) = (["Get", "Entries"], application.callee.tokens[0].to_string());
            let meant = nearest(&callee, &names).map(|index| format!("; did you mean `{}`?", names[index]));
            return Err(expected(&meant.unwrap_or_default()));
        }
        let (source, keys) = (step.value(source)?, self.applied_to(stream, &application)?);
        limit_width(&keys)?;
        if lists_all && !keys.is_empty() {
            return Err(Mistake::new(
                application.parentheses.span(),
                "`Entries()` lists every key, so it takes no fields",
            ));
        }
        let mut made = Vec::new();
        let outputs = self.declare(step.outputs(argument)?, &mut made);
        let source =
            self.setup(if lists_all { Setup::Checked("state", source) } else { Setup::Queried(source) });
        self.use_grouping(stream);
        self.place_group(stream);
        self.extend(stream, step.op, NodeKind::Query { source, keys: (!lists_all).then_some(keys), outputs });
        stream.append(made);
        stream.group = None;
        Ok(())
    }

    /// A sink, which the spout's `Drpc` supplies.
    pub(super) fn reply(&mut self, stream: &mut Stream, step: &Step) -> Result<Outcome, Mistake> {
        let at = step.call.name.span();
        let sink = self.setup(Setup::Replies(Code::new(&[], at)));
        self.replies.push(Reply { at, node: stream.tip.node, sink, fields: stream.columns.len() });
        if !step.call.arguments.is_empty() {
            self.project(stream, step)?;
            self.replies.last_mut().expect("it has just been pushed").fields = stream.columns.len();
        }
        Ok(self.end_in_sink(stream, step, sink, at))
    }

    /// Gives the nodes that each `reply` is connected to a graph of their own.
    pub(super) fn separate_functions(&mut self) {
        for Reply { at, node, sink, fields } in std::mem::take(&mut self.replies) {
            let nodes = self.connected_to(node);
            let spouts = nodes.iter().filter_map(|&node| match self.pipeline.nodes[node].kind {
                NodeKind::Spout { source, .. } => Some(source),
                _ => None,
            });
            let spouts: Vec<_> = spouts.collect();
            let is_taken = self.pipeline.nodes[node].graph != 0;
            if let ([spout], false) = (&spouts[..], is_taken) {
                if let Setup::Spout { replies, .. } = &mut self.pipeline.setups[*spout] {
                    *replies = Some((sink, fields));
                }
                self.pipeline.functions.push(sink);
                nodes
                    .iter()
                    .for_each(|&node| self.pipeline.nodes[node].graph = self.pipeline.functions.len());
                self.refuse_memory(&nodes);
                continue;
            }
            if is_taken {
                self.report.error(at, "a request gets one reply; `merge` the streams first");
            } else if !spouts.is_empty() {
                let message = "requests run beside other spouts' batches, so their streams cannot meet\n\
                               keep the other rows in a state, and read it with `state_query`";
                self.report.error(at, message);
            }
            // What the spouts are is unknown now, so rustc is shown nothing of them.
            for node in nodes {
                let kind = &mut self.pipeline.nodes[node].kind;
                if !is_taken || matches!(kind, NodeKind::Sink { sink: own, .. } if *own == sink) {
                    *kind = NodeKind::Missing;
                }
            }
            for &spout in spouts.iter().filter(|_| !is_taken) {
                self.pipeline.setups[spout] = Setup::Value(Code::new(&Vec::from_iter(quote!(())), at));
                self.pipeline.batch_scopes.retain(|(_, cuts)| !cuts.contains(&spout));
            }
        }
    }

    fn connected_to(&self, start: NodeId) -> Vec<NodeId> {
        let (nodes, mut found, mut next) = (&self.pipeline.nodes, vec![start], 0);
        while let Some(&node) = found.get(next) {
            let feeds = |from: NodeId, to: NodeId| nodes[to].inputs.iter().any(|tip| tip.node == from);
            let is_new =
                |&other: &NodeId| !found.contains(&other) && (feeds(other, node) || feeds(node, other));
            let new: Vec<_> = (0..nodes.len()).filter(is_new).collect();
            found.extend(new);
            next += 1;
        }
        found
    }

    fn refuse_memory(&mut self, nodes: &[NodeId]) {
        let remembers = nodes.iter().map(|&node| &self.pipeline.nodes[node]).filter(|node| {
            node.kept().is_some()
                || matches!(node.kind, NodeKind::Row(Row { action: Action::Stamp { .. }, .. }))
        });
        if let Some(site) = remembers.map(|node| node.op).min().map(|op| &self.pipeline.sites[op]) {
            let message = format!(
                "this `{}` works across batches, but each request is one batch and leaves nothing behind\n\
                 `aggregate` works within a request, and `state_query` reads a state that another spout writes",
                site.kind
            );
            self.report.error(site.span, message);
        }
    }
}
