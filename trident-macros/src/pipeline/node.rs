//! The nodes of a pipeline, and what each kind of node is given.

use proc_macro2::Span;

use super::{
    Closure, FieldId, InWindow, NodeId, OnError, OpId, Row, Scope, SetupId, TeamId, TimelineId, Use, Window,
    WindowFields,
};
use crate::syntax::{Pattern, Schema};

/// One of a node's output streams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tip {
    pub node: NodeId,
    /// Whether this is the second stream of a fork.
    pub aside: bool,
}

pub struct Node {
    pub op: OpId,
    pub inputs: Vec<Tip>,
    pub team: TeamId,
    /// 0 for the data; from 1, the DRPC function that it belongs to.
    pub graph: usize,
    pub kind: NodeKind,
}

pub enum NodeKind {
    /// Stands for a stream that was not found. Nothing after it is expanded.
    Missing,
    Spout {
        source: SetupId,
        schema: Schema<FieldId>,
        bad_records: Option<[FieldId; 2]>,
    },
    Row(Row),
    Repartition(Routing),
    /// For each field, its ids in the first input, in the second, and from here on.
    Merge(Vec<[FieldId; 3]>),
    Aggregate {
        keys: Vec<Use>,
        scope: Scope,
        in_window: Option<InWindow>,
        is_local: bool,
        aggregators: Vec<Aggregator>,
    },
    Persistent {
        keys: Vec<Use>,
        state: SetupId,
        aggregators: Vec<Aggregator>,
    },
    Select {
        keys: Vec<Use>,
        scope: Scope,
        in_window: Option<InWindow>,
        by: Vec<Use>,
        selection: Selection,
    },
    /// `step` is an `each` whose closure gets the slot.
    Scan {
        keys: Vec<Use>,
        state: SetupId,
        step: Row,
    },
    /// `time` has been made by a [`Action::Stamp`](super::Action::Stamp) before it. Late rows go aside.
    EventTime {
        time: FieldId,
        lateness: SetupId,
        timeline: TimelineId,
        spout: NodeId,
    },
    /// `keys` is `None` for `Entries()`.
    Query {
        source: SetupId,
        keys: Option<Vec<Use>>,
        outputs: Pattern<FieldId>,
    },
    /// A row operation whose closure is `async`.
    Await {
        step: Row,
        concurrency: Option<SetupId>,
    },
    Join(Join),
    ForEach(Row),
    Sink {
        sink: SetupId,
        fields: Vec<Use>,
    },
}

pub enum Routing {
    Shuffle,
    LocalShuffle,
    Broadcast,
    Global,
    BatchGlobal,
    ByKey(Vec<Use>),
    Chosen(Closure, OnError),
}

pub struct Join {
    /// Each as the left and as the right side names it.
    pub keys: Vec<[Use; 2]>,
    /// For each side, whether its rows come out even without a partner.
    pub outer: [bool; 2],
    pub pairing: Pairing,
    pub spouts: [Vec<NodeId>; 2],
    /// If it goes by time: each side's, their timeline, and what a pair gets.
    pub timed: Option<([FieldId; 2], TimelineId, WindowFields)>,
    pub fields: Vec<Joined>,
}

pub enum Pairing {
    /// A batch, or the whole input.
    Scope(Scope),
    /// Each side's windows, and whether they have closed.
    Windows([(Window, bool); 2]),
    /// The distance is filled in by `within`.
    Within(Option<SetupId>),
    Lookup,
}

/// A field that a join makes from one of the left side, of the right, or of whichever is there.
pub struct Joined {
    pub id: FieldId,
    pub from: [Option<FieldId>; 2],
}

pub struct Aggregator {
    pub outputs: Pattern<FieldId>,
    pub inputs: Vec<Use>,
    pub at: Span,
    /// The aggregator, or the first value of a `fold`.
    pub value: SetupId,
    pub fold: Option<(Closure, OnError)>,
}

/// Which of a scope's rows are kept. In `descending`, bit `i` is for field `i` of `by`.
pub enum Selection {
    Sort { descending: u32, limit: Option<SetupId> },
    Take(SetupId),
    Best { descending: u32 },
    Distinct,
}
