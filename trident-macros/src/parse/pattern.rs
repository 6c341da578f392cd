//! The names of new fields: before `=`, and in a spout's schema.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};

use super::tokens::{as_group, as_name, inside, is_punct, is_word, split_list, stream, visible};
use crate::report::{Extent, Mistake};
use crate::syntax::{Code, Pattern, Schema};

fn is_rest(tokens: &[TokenTree]) -> bool {
    matches!(tokens, [a, b] if is_punct(a, '.') && is_punct(b, '.'))
}

pub fn pattern(tokens: &[TokenTree], fallback: Span) -> Result<Pattern<Ident>, Mistake> {
    let tokens = &visible(tokens)[..];
    let wrong = || {
        let message = match tokens {
            [TokenTree::Literal(text)] => {
                format!("a field's name has no quotes: write `{}`", text.to_string().trim_matches('"'))
            }
            _ => "expected the name of a new field, `(a, b)` or `Struct { a, b, .. }`".to_owned(),
        };
        Mistake::new(Extent::of(tokens, fallback), message)
    };
    match tokens {
        [only] if is_word(only, "_") => Ok(Pattern::Skip(stream(tokens))),
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => {
            let part = |part| {
                if is_rest(part) {
                    Ok(Pattern::Skip(stream(part)))
                } else {
                    pattern(part, group.span())
                }
            };
            let inner = inside(group);
            let mut parts = split_list(&inner).into_iter().map(part).collect::<Result<Vec<_>, _>>()?;
            let only_parenthesised = parts.len() == 1 && !inner.iter().any(|token| is_punct(token, ','));
            Ok(if only_parenthesised { parts.remove(0) } else { Pattern::Tuple(parts, group.span()) })
        }
        [only] => as_name(only).map(Pattern::Field).ok_or_else(wrong),
        [path @ .., last] if syn::parse2::<syn::ExprPath>(stream(path)).is_ok() => {
            struct_pattern(stream(path), as_group(last, Delimiter::Brace).ok_or_else(wrong)?)
        }
        _ => Err(wrong()),
    }
}

fn struct_pattern(path: TokenStream, braces: &Group) -> Result<Pattern<Ident>, Mistake> {
    let (mut members, mut rest) = (Vec::new(), TokenStream::new());
    for part in split_list(&inside(braces)) {
        match part {
            _ if is_rest(part) => rest = stream(part),
            [member, colon, name @ ..] if is_punct(colon, ':') => {
                members.push((member.clone(), pattern(name, colon.span())?))
            }
            [member @ TokenTree::Ident(_)] => members.push((member.clone(), pattern(part, braces.span())?)),
            _ => {
                return Err(Mistake::new(
                    Extent::of(part, braces.span()),
                    "expected `member`, `member: name` or `..`",
                ))
            }
        }
    }
    Ok(Pattern::Struct { path, members, rest, braces: braces.span() })
}

pub fn schema(parentheses: &Group) -> Result<Schema<Ident>, Mistake> {
    let (tokens, at) = (inside(parentheses), parentheses.span());
    let parts = split_list(&tokens);
    if let [only @ [_, .., last]] = parts[..] {
        if as_group(last, Delimiter::Brace).is_some() {
            return pattern(only, at).map(Schema::Struct);
        }
    }
    let fields = parts.into_iter().map(|part| {
        let name = pattern(part.get(..1).unwrap_or_default(), at)?;
        match (name, part.get(1..).unwrap_or_default()) {
            (Pattern::Field(name), [colon, kind @ ..]) if is_punct(colon, ':') && is_type(kind) => {
                Ok((name, Code::new(kind, at)))
            }
            _ => {
                Err(Mistake::new(Extent::of(part, at), "expected a field with its type, such as `age: u32`"))
            }
        }
    });
    Ok(Schema::Typed { fields: fields.collect::<Result<_, _>>()?, at })
}

fn is_type(tokens: &[TokenTree]) -> bool {
    syn::parse2::<syn::Type>(stream(tokens)).is_ok()
}
