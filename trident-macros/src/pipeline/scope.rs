//! The stretch of a stream that an aggregate, a selection or a join works on.

use super::{FieldId, OpId, TimelineId};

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
