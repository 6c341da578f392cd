//! Code for fields: where they are born, and as the rows of an edge.

use std::collections::BTreeSet;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote_spanned, ToTokens};

use super::names;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{FieldId, NodeId, Use};
use crate::plan::{nest, Shape};
use crate::suggest::name_of;
use crate::syntax::Pattern;

pub fn tuple(parts: Vec<TokenStream>) -> TokenStream {
    nest(parts, &|parts| code!((#(#parts,)*)))
}

pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| code!(__trident::None), |value| code!(__trident::Some(#value)))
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

/// The declared name with the hygiene of the written one, if they are the same name. Binding that one, and
/// reading it by the written token, is what lets an editor go from a use to the declaration and rename both.
pub fn declaration_for(field: &Use) -> Option<Ident> {
    let declared = in_scope_of(&field.declared, field.written.span());
    (name_of(&declared) == name_of(&field.written)).then_some(declared)
}

/// `name`, as the code at `user` can see it.
pub fn in_scope_of(name: &Ident, user: Span) -> Ident {
    let mut name = name.clone();
    name.set_span(name.span().resolved_at(user));
    name
}

/// The view of a field, read by the user's own token.
pub fn read(field: &Use) -> TokenStream {
    let (view, written) = (names::field(field.id), &field.written);
    let declared = declaration_for(field).unwrap_or_else(|| written.clone());
    code!(written.span() => { let #declared = #view; #written })
}

impl Printer<'_> {
    /// Makes the fields of `pattern` from `value`, a reference.
    pub(super) fn births(&self, pattern: &Pattern<FieldId>, value: &TokenStream) -> TokenStream {
        let born = pattern.fields().into_iter().map(|&id| {
            let (field, kind, at) = (names::field(id), names::kind(id), self.pipeline.fields[id].span());
            let links = self.links(id);
            code!(at =>
                let #kind = #field.__trident_probe().peel().kind();
                let #field = __trident::view(#kind, #field);
                #links
            )
        });
        let destructured = self.pattern(pattern);
        code!(let #destructured = #value; #(#born)*)
    }

    pub(super) fn pattern(&self, pattern: &Pattern<FieldId>) -> TokenStream {
        match pattern {
            Pattern::Field(id) => {
                spans::located(names::field(*id), self.pipeline.fields[*id].span()).into_token_stream()
            }
            Pattern::Skip(tokens) => tokens.clone(),
            Pattern::Tuple(parts, at) => {
                let parts = parts.iter().map(|part| self.pattern(part));
                quote_spanned!(*at=> (#(#parts,)*))
            }
            Pattern::Struct { path, members, rest, braces } => {
                let (members, parts): (Vec<_>, Vec<_>) =
                    members.iter().map(|(member, part)| (member, self.pattern(part))).unzip();
                quote_spanned!(*braces=> #path { #(#members: #parts,)* #rest })
            }
        }
    }

    /// The kinds of a row that leaves its stage for the node `to`, each checked for its role.
    pub(super) fn checked_kinds(&self, to: NodeId, shape: &Shape) -> TokenStream {
        let (check, id, at) = match shape {
            Shape::Tuple(parts) => return tuple_of(parts, |part| self.checked_kinds(to, part)),
            Shape::Field(id) | Shape::Named(Use { id, .. }) => {
                ("portable", *id, self.pipeline.fields[*id].span())
            }
            Shape::Key(field) => ("key", field.id, field.written.span()),
            Shape::Order(field) => ("ordered", field.id, field.written.span()),
        };
        let (kind, view) = (names::kind(id), as_if_written(at, &names::field(id)));
        let kind = spans::check(at, check, &code!(#kind, #view));
        if !self.crosses_processes(to) {
            return kind;
        }
        spans::check(at, "sendable", &code!(#kind, #view))
    }
}

fn tuple_of(parts: &[Shape], print: impl FnMut(&Shape) -> TokenStream) -> TokenStream {
    let parts = parts.iter().map(print);
    code!((#(#parts,)*))
}

/// A row as an expression of views.
pub fn views(shape: &Shape) -> TokenStream {
    match shape {
        Shape::Tuple(parts) => tuple_of(parts, views),
        Shape::Field(id) => names::field(*id).into_token_stream(),
        Shape::Key(field) | Shape::Order(field) | Shape::Named(field) => read(field),
    }
}

/// A row as an expression of kinds that have been checked before.
pub fn kinds(shape: &Shape) -> TokenStream {
    match shape {
        Shape::Tuple(parts) => tuple_of(parts, kinds),
        leaf => names::kind(leaf.fields()[0]).into_token_stream(),
    }
}

/// A row as a pattern that binds `name(id)` for each field. One that stands twice is bound once.
pub fn binding(shape: &Shape, name: fn(FieldId) -> Ident) -> TokenStream {
    fn bind(shape: &Shape, name: fn(FieldId) -> Ident, bound: &mut BTreeSet<FieldId>) -> TokenStream {
        match shape {
            Shape::Tuple(parts) => tuple_of(parts, |part| bind(part, name, bound)),
            leaf if bound.insert(leaf.fields()[0]) => name(leaf.fields()[0]).into_token_stream(),
            _ => code!(_),
        }
    }
    bind(shape, name, &mut BTreeSet::new())
}
