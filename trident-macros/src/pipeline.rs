//! A checked pipeline: a graph of operations in which every name is resolved.

use proc_macro2::{Ident, Span, TokenStream};

use crate::syntax::{Code, Parameter, Pattern, Schema};

/// Indexes into the lists of [`Pipeline`].
pub type FieldId = usize;
pub type NodeId = usize;
pub type OpId = usize;
pub type SetupId = usize;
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
    /// The hints of each team: a stage as the user sees it, which may be several as it runs.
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
    pub kind: Kind,
}

/// What a node keeps from one batch to the next.
pub struct Kept<'n> {
    pub keys: Vec<&'n Use>,
    /// The operations whose `name` counts for it: itself, then those that make its scope.
    pub named_by: Vec<OpId>,
    /// A state has its own name, and `whole_input` can do without.
    pub needs_name: bool,
}

impl Node {
    pub fn kept(&self) -> Option<Kept<'_>> {
        let (keys, scopes, needs_name) = match &self.kind {
            Kind::Persistent { keys, .. } | Kind::Scan { keys, .. } => (keys.iter().collect(), vec![], false),
            Kind::Aggregate { keys, scope, in_window, .. } | Kind::Select { keys, scope, in_window, .. } => {
                match (scope, in_window) {
                    (Scope::WholeInput(op), _) => (keys.iter().collect(), vec![*op], false),
                    (_, in_window) => (keys.iter().collect(), vec![in_window.as_ref()?.open?.op], true),
                }
            }
            Kind::Join(Join { keys, pairing, .. }) => {
                let keys = keys.iter().map(|[left, _]| left).collect();
                match pairing {
                    Pairing::Scope(Scope::WholeInput(op)) => (keys, vec![*op], false),
                    Pairing::Scope(_) => return None,
                    Pairing::Windows(sides) => {
                        (keys, sides.iter().map(|(window, _)| window.op).collect(), true)
                    }
                    Pairing::Within(_) | Pairing::Lookup => (keys, vec![], true),
                }
            }
            _ => return None,
        };
        Some(Kept { keys, named_by: [vec![self.op], scopes].concat(), needs_name })
    }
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

pub enum Kind {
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
    /// `time` has been made by a [`Action::Stamp`] before it. Late rows go aside.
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

/// An operation that is fused into its stage's loop.
pub struct Row {
    pub action: Action,
    pub on_error: OnError,
}

pub enum Action {
    Filter(Closure),
    With(Closure, Pattern<FieldId>),
    Each(Closure, Pattern<FieldId>),
    Peek(Closure),
    /// The closure of a call that made no sense. It is only there for the editor.
    Stray(Closure),
    Debug {
        label: Option<SetupId>,
        fields: Vec<Use>,
    },
    Bolt {
        bolt: SetupId,
        at: Span,
        inputs: Vec<Use>,
        outputs: Pattern<FieldId>,
    },
    /// Makes a row's hidden time, from a field or else from the clock.
    Stamp {
        from: Option<Use>,
        time: FieldId,
    },
    /// Makes the fields of the tumbling window that a row's time is in.
    Tumble {
        window: Window,
        time: FieldId,
        fields: WindowFields,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnError {
    /// The closure does not return a `Result`.
    Infallible,
    Stop,
    /// The row goes aside, with the error in this field.
    Split(FieldId),
}

pub struct Closure {
    pub parameters: Vec<(Parameter, Given)>,
    pub returns: Option<Code>,
    pub body: Body,
    /// The stream's fields that are not among the parameters.
    pub other_fields: Vec<Ident>,
}

pub enum Body {
    Written(Code),
    /// `callee(fields…)`, where the callee is evaluated once.
    Call(SetupId, Code),
}

/// What a parameter is given.
pub enum Given {
    Field(Use),
    Context,
    /// The accumulator of `fold`, or the slot of `scan`.
    Carried,
    Nothing,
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

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    #[default]
    Batch,
    WholeInput(OpId),
    Window(Window),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub op: OpId,
    pub shape: WindowShape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WindowShape {
    /// Tumbling or sliding.
    Time,
    Rows,
    Session,
}

/// The fields of a row that is in one window. `window` and `time` are hidden.
#[derive(Clone, Copy)]
pub struct WindowFields {
    pub window: FieldId,
    pub start: FieldId,
    pub end: FieldId,
    pub time: FieldId,
}

impl WindowFields {
    pub fn all(self) -> [FieldId; 4] {
        [self.window, self.start, self.end, self.time]
    }
}

/// How an aggregate or a selection gets at its windows.
pub struct InWindow {
    /// `None` if an earlier operation has closed them, and the rows are its results.
    pub open: Option<Window>,
    /// A row's time or, if the windows are closed, its window. Windows of rows need neither.
    pub moment: Option<FieldId>,
    pub timeline: Option<TimelineId>,
    pub makes: WindowFields,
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

impl Kind {
    /// What it does with each row, if it is or has a row operation.
    pub fn row(&self) -> Option<&Row> {
        match self {
            Self::Row(row)
            | Self::Scan { step: row, .. }
            | Self::Await { step: row, .. }
            | Self::ForEach(row) => Some(row),
            _ => None,
        }
    }

    /// The timeline whose watermark it goes by.
    pub fn timeline(&self) -> Option<TimelineId> {
        match self {
            Self::EventTime { timeline, .. } => Some(*timeline),
            Self::Aggregate { in_window, .. } | Self::Select { in_window, .. } => {
                in_window.as_ref()?.timeline
            }
            Self::Join(join) => join.timed.map(|(_, timeline, _)| timeline),
            _ => None,
        }
    }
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

impl Closure {
    pub fn reads(&self) -> Vec<Use> {
        let field = |given: &Given| if let Given::Field(field) = given { Some(field.clone()) } else { None };
        self.parameters.iter().filter_map(|(_, given)| field(given)).collect()
    }
}

impl Row {
    pub fn closure(&self) -> Option<&Closure> {
        match &self.action {
            Action::Filter(closure)
            | Action::With(closure, _)
            | Action::Each(closure, _)
            | Action::Peek(closure)
            | Action::Stray(closure) => Some(closure),
            _ => None,
        }
    }

    pub fn reads(&self) -> Vec<FieldId> {
        let fields = match &self.action {
            Action::Tumble { time, .. } => return vec![*time],
            Action::Stamp { from, .. } => from.iter().cloned().collect(),
            Action::Debug { fields, .. } | Action::Bolt { inputs: fields, .. } => fields.clone(),
            _ => self.closure().map(Closure::reads).unwrap_or_default(),
        };
        fields.iter().map(|field| field.id).collect()
    }

    pub fn makes(&self) -> Vec<FieldId> {
        let mut made = match &self.action {
            Action::With(_, outputs) | Action::Each(_, outputs) | Action::Bolt { outputs, .. } => {
                outputs.fields().into_iter().copied().collect()
            }
            Action::Stamp { time, .. } => vec![*time],
            Action::Tumble { fields, .. } => fields.all().into(),
            Action::Filter(_) | Action::Peek(_) | Action::Stray(_) | Action::Debug { .. } => Vec::new(),
        };
        if let OnError::Split(error) = self.on_error {
            made.push(error);
        }
        made
    }
}
