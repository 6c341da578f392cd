//! The `trident!` macro. Depend on `trident-dsl`, which re-exports it.
//!
//! Four steps, each with plain data between them:
//!
//! 1. `parse` makes the `syntax` tree.
//! 2. `check` resolves names and collects every mistake. It gives a `pipeline`: a graph of operations.
//! 3. `plan` cuts that graph into stages, and finds the fields that each edge has to carry.
//! 4. `expand` prints the plan.
//!
//! The macro knows names; rustc knows types. A pipeline with mistakes still expands as far as it makes sense,
//! so that rustc reports its type errors in the same build, and editors keep working.

mod check;
mod expand;
mod operations;
mod parse;
mod pipeline;
mod plan;
mod report;
mod suggest;
mod syntax;
#[cfg(test)]
mod tests;

use proc_macro2::TokenStream;

/// The implementation of `trident!`, which puts `$crate` before the user's tokens.
#[doc(hidden)]
#[proc_macro]
pub fn pipeline(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    compile(input.into()).into()
}

fn compile(input: TokenStream) -> TokenStream {
    let mut input = input.into_iter();
    let library = input.next().into_iter().collect();
    let mut report = report::Report::default();
    let pipeline = check::check(parse::parse(input.collect(), &mut report), &mut report);
    expand::expand(&library, &pipeline, &plan::plan(&pipeline), report)
}
