//! The names and spans of generated code. All of it is hygienic, and lies at the user's token that caused it.
//!
//! It lies at that token's edge, on no character. rustc joins edges into the stretch between them, while an
//! editor would take whatever lies *on* a token for a meaning of that token.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream};
use quote::{format_ident, ToTokens};

use crate::pipeline::{FieldId, NodeId, SetupId};
use crate::report::Extent;

/// `quote!` for generated code that lies at `$span`. Its local names are hidden from the user's code, and its
/// blocks have this crate's edition.
macro_rules! code {
    ($span:ident $(.$member:ident $(($($argument:tt)*))?)* => $($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site().located_at($crate::expand::names::before($span $(.$member $(($($argument)*))?)*))=> $($tokens)*)
    };
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
pub(crate) use code;

/// The empty span before a token. Unit tests run outside a compiler, where there is none.
pub fn before(token: Span) -> Span {
    if proc_macro::is_available() {
        token.unwrap().start().into()
    } else {
        token
    }
}

fn after(token: Span) -> Span {
    if proc_macro::is_available() {
        token.unwrap().end().into()
    } else {
        token
    }
}

/// The empty spans on both sides of the user's code.
fn edges(at: impl Into<Extent>) -> (Span, Span) {
    let Extent { first, last } = at.into();
    (before(first), after(last))
}

/// A closure that rustc shows at `at`.
pub fn closure(at: Span, parameters: &TokenStream, body: &TokenStream) -> TokenStream {
    let end = after(at);
    let rest = code!(end => | { #body });
    code!(at => |#parameters #rest)
}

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

/// A generated name that lies at `at`.
pub fn located(mut name: Ident, at: Span) -> Ident {
    name.set_span(Span::mixed_site().located_at(before(at)));
    name
}

/// A generated value that rustc takes for the user's code at `at`: an error about it is shown there, with no
/// word of the macro.
pub fn as_if_written(at: impl Into<Extent>, value: &impl ToTokens) -> TokenStream {
    let (first, last) = edges(at);
    let mut tuple = Group::new(Delimiter::Parenthesis, code!(first => #value,));
    tuple.set_span(first);
    quote::quote_spanned!(last=> #tuple.0)
}

/// Calls the runtime's check `function`, whose last argument is the user's code at `at`. The function's path
/// lies there too, or rustc would add a label for the call.
pub fn check(at: impl Into<Extent>, function: &str, arguments: &impl ToTokens) -> TokenStream {
    let (first, last) = edges(at);
    let (module, function) = (quote::quote_spanned!(first=> __trident::), Ident::new(function, last));
    code!(first => #module #function(#arguments))
}

/// [`check`] for a generated value alone, which stands for the user's code at `at`.
pub fn checked(at: impl Into<Extent> + Copy, function: &str, value: &impl ToTokens) -> TokenStream {
    check(at, function, &as_if_written(at, value))
}

/// The parts as `(a, (b, (c, d)))`, but balanced, so that long lists nest shallowly.
pub fn pairs(parts: &[TokenStream]) -> TokenStream {
    match parts {
        [] => code!(()),
        [only] => only.clone(),
        _ => {
            let (left, right) = parts.split_at(parts.len() / 2);
            let (left, right) = (pairs(left), pairs(right));
            code!((#left, #right))
        }
    }
}
