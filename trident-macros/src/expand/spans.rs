//! Where generated code lies: at the user's token that caused it, so that rustc shows its errors there.
//!
//! It lies at that token's edge, on no character. rustc joins edges into the stretch between them, while an
//! editor would take whatever lies *on* a token for a meaning of that token.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream};
use quote::ToTokens;

use crate::report::Extent;

/// `quote!` for generated code that lies at `$span`. Its local names are hidden from the user's code, and its
/// blocks have this crate's edition.
macro_rules! code {
    ($span:ident $(.$member:ident $(($($argument:tt)*))?)* => $($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site().located_at($crate::expand::spans::before($span $(.$member $(($($argument)*))?)*))=> $($tokens)*)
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
