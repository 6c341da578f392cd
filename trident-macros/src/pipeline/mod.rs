//! A checked pipeline: a graph of operations in which every name is resolved.

mod facts;
mod node;
mod row;
mod scope;

use proc_macro2::{Ident, Span, TokenStream};

pub use self::node::{Aggregator, Join, Joined, Node, NodeKind, Pairing, Routing, Selection, Tip};
pub use self::row::{Action, Body, Closure, Given, OnError, Row};
pub use self::scope::{InWindow, Scope, Window, WindowFields, WindowShape};
use crate::syntax::Code;

/// Indexes into the lists of [`Pipeline`].
pub type FieldId = usize;
pub type NodeId = usize;
/// Into `sites`. An operation may have no node, or several.
pub type OpId = usize;
pub type SetupId = usize;
/// A team is a stage as the user sees it: it may run as several, which share its hints.
pub type TeamId = usize;
pub type TimelineId = usize;

#[derive(Default)]
pub struct Pipeline {
    pub is_move: bool,
    /// Every field that is born, by the name that it was given there.
    pub fields: Vec<Ident>,
    /// The fields that stand in for names that were not found.
    pub unknown_fields: Vec<FieldId>,
    /// Every place where the user names a field, for the editor. A merged field counts as its first input.
    pub mentions: Vec<Use>,
    /// Each stream's name where it is declared, and where it is used.
    pub streams: Vec<(Ident, Vec<Ident>)>,
    /// Every name that was not found, with those that the editor may offer in its place.
    pub unfinished: Vec<(Ident, Vec<Ident>)>,
    /// Each after its inputs.
    pub nodes: Vec<Node>,
    /// The operations that run-time errors can name.
    pub sites: Vec<Site>,
    /// The values that are evaluated where the macro stands, in order.
    pub setups: Vec<Setup>,
    /// The hints of each team.
    pub teams: Vec<Vec<(OpId, SetupId)>>,
    /// The operations that work on one batch, each with the spouts that must choose their batches for it.
    pub batch_scopes: Vec<(Span, Vec<SetupId>)>,
    /// One for each `event_time` and `clock_time`.
    pub timelines: Vec<Timeline>,
    /// Each window operation, with its size and its slide, if it has one.
    pub windows: Vec<(Window, Vec<SetupId>)>,
    /// The statement, and its store.
    pub checkpoint: Option<(OpId, SetupId)>,
    pub cluster: Option<(OpId, SetupId)>,
    /// For each DRPC function, the sink of its `reply`.
    pub functions: Vec<SetupId>,
}

impl Pipeline {
    /// The one timeline that stands for this one and all that it meets.
    pub fn timeline(&self, id: TimelineId) -> TimelineId {
        let same_as = self.timelines[id].same_as;
        if same_as == id {
            id
        } else {
            self.timeline(same_as)
        }
    }

    /// This timeline and all that it meets.
    pub fn timelines_with(&self, id: TimelineId) -> impl Iterator<Item = &Timeline> {
        let ids = (0..self.timelines.len()).filter(move |&other| self.timeline(other) == self.timeline(id));
        ids.map(|other| &self.timelines[other])
    }
}

pub struct Timeline {
    /// A timeline that it has met, or itself.
    pub same_as: TimelineId,
    pub has_clock_time: bool,
    pub spouts: Vec<NodeId>,
}

pub struct Site {
    pub kind: &'static str,
    pub span: Span,
    pub name: Option<SetupId>,
}

pub enum Setup {
    Value(Code),
    /// It goes through the runtime's check of this name.
    Checked(&'static str, Code),
    /// `schema` gives a `PhantomData` of the declared row.
    Spout {
        source: Code,
        schema: TokenStream,
        /// If it brings requests, the sink for their replies, which comes from it, and their number of fields.
        replies: Option<(SetupId, usize)>,
    },
    Replies(Code),
    /// A state, which is cloned, or a table.
    Queried(Code),
}

/// A place where a field is read.
#[derive(Clone)]
pub struct Use {
    pub id: FieldId,
    /// The name where the stream got it.
    pub declared: Ident,
    /// The name here.
    pub written: Ident,
}
