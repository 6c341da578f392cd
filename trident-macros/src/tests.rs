//! Tests of the four steps together, outside a compiler.

mod mutations;
mod plans;

use proc_macro2::TokenStream;
use quote::quote;

use crate::pipeline::Pipeline;
use crate::report::Report;
use crate::{check, parse};

fn checked(source: &str) -> (Pipeline, Report) {
    let tokens: TokenStream = source.parse().expect("the brackets are balanced");
    let mut report = Report::default();
    (check::check(parse::parse(tokens, &mut report), &mut report), report)
}

/// Runs all the steps, and returns the mistakes that they found.
fn mistakes(source: &str) -> Vec<crate::report::Mistake> {
    let tokens: TokenStream = source.parse().expect("the brackets are balanced");
    crate::compile(quote!(trident #tokens));
    checked(source).1.into_mistakes()
}

#[test]
fn a_context_without_its_attribute_is_told_of_that() {
    let found = mistakes("spout numbers(n: u32) = rows; numbers.for_each(|n, ctx| ());");
    assert!(matches!(&found[..], [only] if only.message.ends_with("put `#[context]` before the name")));
}
