//! What the later steps ask about a node.
//!
//! Where a wrong default would give wrong results without a word, the match has no `_` arm, so that a new kind of
//! node does not compile until it has its answer.

use super::NodeKind::{self, *};
use super::{Node, OnError, OpId, Pairing, Row, Scope, Selection, SetupId, TimelineId, Use};

/// What a node keeps from one batch to the next.
pub struct Kept<'n> {
    pub keys: Vec<&'n Use>,
    /// The operations whose `name` counts for it: itself, then those that make its scope.
    pub named_by: Vec<OpId>,
    /// A state has its own name, and `whole_input` can do without.
    pub needs_name: bool,
}

impl Node {
    /// A checkpoint covers the nodes that have this, and no others.
    pub fn kept(&self) -> Option<Kept<'_>> {
        let (keys, scopes, needs_name) = match &self.kind {
            Persistent { keys, .. } | Scan { keys, .. } => (keys.iter().collect(), vec![], false),
            Aggregate { keys, scope, in_window, .. } | Select { keys, scope, in_window, .. } => {
                match (scope, in_window) {
                    (Scope::WholeInput(op), _) => (keys.iter().collect(), vec![*op], false),
                    (_, in_window) => (keys.iter().collect(), vec![in_window.as_ref()?.open?.op], true),
                }
            }
            Join(join) => {
                let keys = join.keys.iter().map(|[left, _]| left).collect();
                match &join.pairing {
                    Pairing::Scope(Scope::WholeInput(op)) => (keys, vec![*op], false),
                    Pairing::Scope(_) => return None,
                    Pairing::Windows(sides) => {
                        (keys, sides.iter().map(|(window, _)| window.op).collect(), true)
                    }
                    Pairing::Within(_) | Pairing::Lookup => (keys, vec![], true),
                }
            }
            Missing | Spout { .. } | Row(_) | Repartition(_) | Merge(_) | EventTime { .. } => return None,
            Query { .. } | Await { .. } | ForEach(_) | Sink { .. } => return None,
        };
        Some(Kept { keys, named_by: [vec![self.op], scopes].concat(), needs_name })
    }
}

impl NodeKind {
    /// What it does with each row, if it is or has a row operation.
    pub fn row(&self) -> Option<&Row> {
        match self {
            Row(row) | Scan { step: row, .. } | Await { step: row, .. } | ForEach(row) => Some(row),
            _ => None,
        }
    }

    /// The state that it writes.
    pub fn state(&self) -> Option<SetupId> {
        match *self {
            Persistent { state, .. } | Scan { state, .. } => Some(state),
            _ => None,
        }
    }

    /// Whether it has a second stream, of late or failed rows.
    pub fn forks(&self) -> bool {
        match self {
            Spout { bad_records, .. } => bad_records.is_some(),
            EventTime { .. } => true,
            _ => self.row().is_some_and(|row| matches!(row.on_error, OnError::Split(_))),
        }
    }

    /// Whether each of its tasks gets rows only from the task of the same index, so never from another process.
    pub fn stays_in_task(&self) -> bool {
        matches!(
            self,
            Spout { .. }
                | Row(_)
                | EventTime { .. }
                | Query { .. }
                | Await { .. }
                | Aggregate { is_local: true, .. }
        )
    }

    /// The timeline whose watermark it goes by.
    pub fn timeline(&self) -> Option<TimelineId> {
        match self {
            EventTime { timeline, .. } => Some(*timeline),
            Aggregate { in_window, .. } | Select { in_window, .. } => in_window.as_ref()?.timeline,
            Join(join) => join.timed.map(|(_, timeline, _)| timeline),
            Missing | Spout { .. } | Row(_) | Repartition(_) | Merge(_) | Persistent { .. } => None,
            Scan { .. } | Query { .. } | Await { .. } | ForEach(_) | Sink { .. } => None,
        }
    }

    /// The value that it was given and that all processes of a cluster must agree on.
    pub fn limit(&self) -> Option<SetupId> {
        match self {
            EventTime { lateness, .. } => Some(*lateness),
            Select { selection, .. } => match *selection {
                Selection::Take(limit) => Some(limit),
                Selection::Sort { limit, .. } => limit,
                Selection::Best { .. } | Selection::Distinct => None,
            },
            Join(join) => match join.pairing {
                Pairing::Within(distance) => distance,
                Pairing::Scope(_) | Pairing::Windows(_) | Pairing::Lookup => None,
            },
            Missing | Spout { .. } | Row(_) | Repartition(_) | Merge(_) | Aggregate { .. } => None,
            Persistent { .. } | Scan { .. } | Query { .. } | Await { .. } | ForEach(_) | Sink { .. } => None,
        }
    }
}
