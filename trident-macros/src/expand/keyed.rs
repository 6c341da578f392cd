//! What the heads that work per key are made of: their states, their aggregators and their scopes.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

use super::closure::Role;
use super::fields::{binding, kinds, tuple};
use super::head::each_row;
use super::names;
use super::row::stop;
use super::spans::{self, as_if_written, code};
use super::Printer;
use crate::pipeline::{Aggregator, InWindow, OnError, OpId, Scope, Selection, SetupId, Use};
use crate::plan::Shape;

/// What aggregates and selections have in common.
pub struct Scoped<'a> {
    pub at: Span,
    pub captures: Span,
    pub keys: &'a [Use],
    pub scope: Scope,
    pub in_window: Option<&'a InWindow>,
}

impl Printer<'_> {
    /// A state, checked to have these keys.
    pub(super) fn keyed_state(&self, keys: &[Use], state: SetupId) -> TokenStream {
        let (key, written) = (kinds(&Shape::keys(keys)), self.setup_as_written(state));
        spans::check(self.setup_extent(state), "keyed_by", &code!(#key, #written))
    }

    /// An aggregator, bound to its fields. `has_rows` says whether a scope surely has a row.
    pub(super) fn aggregator(&self, op: OpId, aggregator: &Aggregator, has_rows: bool) -> TokenStream {
        let &Aggregator { ref inputs, at, value, ref fold, .. } = aggregator;
        let shape = Shape::of(inputs.clone(), Shape::Named);
        let (kind, row, written) =
            (kinds(&shape), binding(&shape, names::field), self.setup_as_written(value));
        let Some((closure, on_error)) = fold else {
            let presence = if has_rows { code!(Certain) } else { code!(Uncertain) };
            return spans::check(
                self.setup_extent(value),
                "bind",
                &code!(#kind, __trident::#presence, #written),
            );
        };
        let next = closure.evaluate(op, Role::Makes, *on_error, &TokenStream::new());
        let (out, stop) = (as_if_written(closure.extent(), &code!(__out)), stop(op));
        let arms = match on_error {
            OnError::Infallible => code!(at => __out => __trident::Ok(#out)),
            _ => code!(__trident::Ok(__out) => __trident::Ok(#out), __trident::Err(__error) => #stop),
        };
        code!(at => __trident::fold(#kind, #written, |__carried, #row| { let __next = #next; match __next { #arms } }))
    }

    /// The head that runs `agg` for each key and scope. `result` is a pattern for its result, and the code for it.
    pub(super) fn scoped(
        &self,
        scoped: &Scoped<'_>,
        route: &TokenStream,
        agg: &TokenStream,
        result: (TokenStream, TokenStream),
    ) -> (TokenStream, TokenStream) {
        let (&Scoped { at, captures, keys, scope, in_window }, (result, body)) = (scoped, result);
        let (key, fields) = (kinds(&Shape::keys(keys)), binding(&Shape::keys(keys), names::field));
        if let Some(in_window) = in_window {
            let ((moment, windows), births) = (self.windows(in_window), self.window_births(in_window.makes));
            let new = code!(at => __trident::Windowed::new(__place, #moment, #key, __trident::Route::#route, #windows, #agg));
            return (new, each_row(captures, &code!(__window, #fields, #result), &code!(#births #body)));
        }
        let scope = if let Scope::WholeInput(op) = scope { code!(WholeInput(#op)) } else { code!(Batch) };
        let new = code!(at => __trident::Aggregate::new(__place, #key, __trident::Route::#route, __trident::Scope::#scope, #agg));
        (new, each_row(captures, &code!(#fields, #result), &body))
    }

    /// A pattern for the aggregators' results, and the code for them. If they are lists of rows, they multiply out.
    pub(super) fn results(
        &self,
        aggregators: &[Aggregator],
        are_lists: bool,
        then: TokenStream,
    ) -> (TokenStream, TokenStream) {
        let results =
            tuple((0..aggregators.len()).map(|index| names::result(index).into_token_stream()).collect());
        let body = aggregators.iter().enumerate().rev().fold(then, |then, (index, aggregator)| {
            let result = names::result(index);
            let births = self.births(&aggregator.outputs, &result.to_token_stream());
            if are_lists {
                code!(for #result in #result { #births #then })
            } else {
                code!(#births #then)
            }
        });
        (results, code!(let __near: &[__trident::Byte] = &[]; #body))
    }
}

/// The aggregator that selects rows of this kind.
pub fn select(kind: &TokenStream, selection: &Selection) -> TokenStream {
    match *selection {
        Selection::Sort { descending, limit: None } => code!(__trident::Sort::all(#kind, #descending)),
        Selection::Sort { descending, limit: Some(limit) } => {
            let limit = names::setup(limit);
            code!(__trident::Sort::first(#kind, #descending, #limit))
        }
        Selection::Take(limit) => {
            let limit = names::setup(limit);
            code!(__trident::Take::new(#kind, #limit))
        }
        Selection::Best { descending } => code!(__trident::Best::new(#kind, #descending)),
        Selection::Distinct => code!(__trident::Distinct::new(#kind)),
    }
}
