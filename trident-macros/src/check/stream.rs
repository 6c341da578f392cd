//! What the checker knows about a stream at one point of a chain.

use proc_macro2::{Ident, Span};

use crate::pipeline::{FieldId, NodeId, OpId, Scope, SetupId, TeamId, TimelineId, Tip, Use};
use crate::suggest::name_of;

#[derive(Clone)]
pub struct Column {
    pub name: Ident,
    pub id: FieldId,
}

impl Column {
    pub fn used_as(&self, written: Ident) -> Use {
        Use { id: self.id, declared: self.name.clone(), written }
    }
}

/// A field that the stream once had, and the operation that took it away.
#[derive(Clone)]
pub struct Removed {
    pub name: String,
    pub by: Ident,
}

#[derive(Clone)]
pub struct Group {
    pub keys: Vec<Use>,
    /// The `group_by`, as an index into the checker's list.
    pub index: usize,
    pub op: OpId,
    pub placement: Placement,
}

/// How far the repartition of a `group_by` has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// The stream's team is the one after it, but the rows have not moved: a keyed operation moves them itself,
    /// and can combine them first.
    Due,
    Done,
    /// The stream's team has nothing to do with the key.
    Elsewhere,
}

#[derive(Clone, Copy)]
pub struct Timed {
    /// Hidden from the user.
    pub field: FieldId,
    pub timeline: TimelineId,
}

/// Says that a stream's rows are results of its windows, so each is in exactly one.
#[derive(Clone)]
pub struct Closed {
    /// Hidden from the user.
    pub window: FieldId,
    /// The keys that the windows belong to. What follows stays within them.
    pub keys: Vec<Use>,
}

#[derive(Clone, Default)]
pub struct Stream {
    pub tip: Tip,
    pub team: TeamId,
    pub columns: Vec<Column>,
    pub removed: Vec<Removed>,
    /// The fields before the last row operation: those of a row that fails in it.
    pub before_last_row: Vec<Column>,
    /// Whether a mistake has left its fields unknown, so that any name may be one.
    pub is_open: bool,
    pub group: Option<Group>,
    pub scope: Scope,
    pub time: Option<Timed>,
    pub closed: Option<Closed>,
    /// Its window operation, as an index into the checker's list of what nothing has used yet.
    pub idle_window: Option<usize>,
    /// The spouts that feed it.
    pub spouts: Vec<NodeId>,
    /// The spouts that have yet to be shown to choose their batches.
    pub unchecked_spouts: Vec<SetupId>,
    /// The operation that `name` would name.
    pub last_op: OpId,
}

impl Stream {
    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| name_of(&column.name)).collect()
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| name_of(&column.name) == name)
    }

    /// Every field, as read by the operation at `span`.
    pub fn all_fields(&self, span: Span) -> Vec<Use> {
        let read_here = |column: &Column| {
            let mut written = column.name.clone();
            written.set_span(Span::mixed_site().located_at(span));
            column.used_as(written)
        };
        self.columns.iter().map(read_here).collect()
    }

    /// Appends fields. Each hides an older one of its name.
    pub fn append(&mut self, columns: Vec<Column>) {
        self.columns.retain(|old| columns.iter().all(|new| name_of(&new.name) != name_of(&old.name)));
        self.columns.extend(columns);
    }

    /// Keeps only these fields, and remembers for later errors what `by` removed.
    pub fn replace(&mut self, columns: Vec<Column>, by: &Ident) {
        self.removed.extend(self.names().into_iter().map(|name| Removed { name, by: by.clone() }));
        self.columns = columns;
        self.is_open = false;
    }

    pub fn keys(&self) -> Vec<Use> {
        self.group.as_ref().map(|group| group.keys.clone()).unwrap_or_default()
    }

    /// The keys of an operation that works within the scope: those of its windows, then those of its group.
    pub fn keys_in_scope(&self) -> Vec<Use> {
        let mut keys = self.closed.as_ref().map(|closed| closed.keys.clone()).unwrap_or_default();
        let own: Vec<_> =
            self.keys().into_iter().filter(|key| keys.iter().all(|other| other.id != key.id)).collect();
        keys.extend(own);
        keys
    }
}
