//! The names of generated code's variables. The user's code cannot see them.

use proc_macro2::{Ident, Span};
use quote::format_ident;

use crate::pipeline::{FieldId, NodeId, SetupId};

fn numbered(what: &str, number: usize) -> Ident {
    format_ident!("__{what}{number}", span = Span::mixed_site())
}

/// A field's view.
pub fn field(id: FieldId) -> Ident {
    numbered("field", id)
}

/// A field's kind.
pub fn kind(id: FieldId) -> Ident {
    numbered("kind", id)
}

pub fn setup(id: SetupId) -> Ident {
    numbered("setup", id)
}

/// Who cuts the batches of the spout with this setup.
pub fn cut(id: SetupId) -> Ident {
    numbered("cut", id)
}

/// Shows that the merged field has one kind.
pub fn agreed(id: FieldId) -> Ident {
    numbered("agreed", id)
}

/// Shows that a join's key with this index, or after those its time, has one kind.
pub fn agreed_in(node: NodeId, index: usize) -> Ident {
    numbered(&format!("agreed{node}_"), index)
}

/// The kind of one side's key with this index, without its `Option`.
pub fn key(side: usize, index: usize) -> Ident {
    numbered(&format!("key{side}_"), index)
}

pub fn timeline(id: usize) -> Ident {
    numbered("timeline", id)
}

/// The sizes of the windows of this operation.
pub fn shape(op: usize) -> Ident {
    numbered("shape", op)
}

/// The rows that a stream has had in this batch.
pub fn tally(counter: usize) -> Ident {
    numbered("tally", counter)
}

pub fn graph(graph: usize) -> Ident {
    numbered("graph", graph)
}

/// The calls that a DRPC function has under way.
pub fn calls(graph: usize) -> Ident {
    numbered("calls", graph)
}

pub fn tasks(team: usize) -> Ident {
    numbered("tasks", team)
}

/// The runtime's object for a node: a stage's head, a bolt or an effect.
pub fn part(node: NodeId) -> Ident {
    numbered("part", node)
}

/// One task's instance of [`part`].
pub fn task(node: NodeId) -> Ident {
    numbered("task", node)
}

/// Carries a bolt's type into its stage's closure.
pub fn tag(node: NodeId) -> Ident {
    numbered("tag", node)
}

pub fn body(node: NodeId) -> Ident {
    numbered("body", node)
}

pub fn port(node: NodeId, input: usize) -> Ident {
    numbered(&format!("port{node}_"), input)
}

pub fn outlet(node: NodeId, input: usize) -> Ident {
    numbered(&format!("outlet{node}_"), input)
}

/// The result of the aggregator with this index.
pub fn result(index: usize) -> Ident {
    numbered("result", index)
}
