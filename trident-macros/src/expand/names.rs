//! The names and spans of generated code. All of it is hygienic, and lies on the user's token that caused it.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream};
use quote::{format_ident, ToTokens};

use crate::pipeline::{FieldId, NodeId, SetupId};
use crate::report::Extent;

/// `quote!` for generated code that lies at `$span`. Its local names are hidden from the user's code, and its
/// blocks have this crate's edition.
macro_rules! code {
    ($span:ident $(.$member:ident $(($($argument:tt)*))?)* => $($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site().located_at($span $(.$member $(($($argument)*))?)*)=> $($tokens)*)
    };
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
pub(crate) use code;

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

/// A generated value that rustc takes for the user's code at `at`: an error about it is shown there, with no
/// word of the macro.
pub fn as_if_written(at: impl Into<Extent>, value: &impl ToTokens) -> TokenStream {
    let Extent { first, last } = at.into();
    let mut tuple = Group::new(Delimiter::Parenthesis, code!(first => #value,));
    tuple.set_span(first);
    quote::quote_spanned!(last=> #tuple.0)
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
