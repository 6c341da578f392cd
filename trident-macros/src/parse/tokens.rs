//! Small questions about tokens.

use proc_macro2::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};

pub fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

pub fn is_word(token: &TokenTree, wanted: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == wanted)
}

/// The token as a name that could be a variable's: no keyword, and not `_`.
pub fn as_name(token: &TokenTree) -> Option<Ident> {
    matches!(token, TokenTree::Ident(_)).then(|| syn::parse2(token.clone().into()).ok())?
}

pub fn as_group(token: &TokenTree, delimiter: Delimiter) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

pub fn inside(group: &Group) -> Vec<TokenTree> {
    group.stream().into_iter().collect()
}

/// The tokens without the invisible group that `macro_rules!` puts around a fragment such as `$f:expr`.
pub fn visible(tokens: &[TokenTree]) -> Vec<TokenTree> {
    match tokens {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::None => visible(&inside(group)),
        _ => tokens.to_vec(),
    }
}

pub fn stream(tokens: &[TokenTree]) -> TokenStream {
    tokens.iter().cloned().collect()
}

/// Calls `visit` for every list of tokens: this one, and those in its groups.
pub fn walk(tokens: &[TokenTree], visit: &mut impl FnMut(&[TokenTree])) {
    visit(tokens);
    for token in tokens {
        if let TokenTree::Group(group) = token {
            walk(&inside(group), visit);
        }
    }
}

/// The position of an `=` that is no part of `==`, `<=` or the like, and that comes before any closure.
pub fn assignment(tokens: &[TokenTree]) -> Option<usize> {
    let is_joint =
        |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint);
    let at =
        tokens.iter().take_while(|token| !is_punct(token, '|')).position(|token| is_punct(token, '='))?;
    let continues = is_joint(&tokens[at])
        && tokens.get(at + 1).is_some_and(|next| is_punct(next, '=') || is_punct(next, '>'));
    let follows = at > 0 && is_joint(&tokens[at - 1]);
    (!continues && !follows).then_some(at)
}

/// Splits at commas, but not between `<` and `>`: for lists of names and types, not for expressions.
pub fn split_list(tokens: &[TokenTree]) -> Vec<&[TokenTree]> {
    let (mut depth, mut after_minus) = (0usize, false);
    let mut parts: Vec<_> = tokens
        .split(|token| {
            depth += usize::from(is_punct(token, '<'));
            depth = depth.saturating_sub(usize::from(is_punct(token, '>') && !after_minus));
            after_minus = is_punct(token, '-');
            depth == 0 && is_punct(token, ',')
        })
        .collect();
    parts.pop_if(|last| last.is_empty());
    parts
}
