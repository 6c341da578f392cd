//! The arguments of an operation. Every one is `[names =] value`; what a value may be is for `check` to say.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenTree};

use super::pattern::pattern;
use super::tokens::{as_group, as_name, assignment, inside, is_punct, is_word, split_list, stream, visible};
use crate::report::{Extent, Mistake, Report};
use crate::syntax::{Argument, Closure, Code, Parameter};

/// Mistakes that leave the meaning clear go to `report`; others are returned.
pub fn arguments(parentheses: &Group, report: &mut Report) -> Result<Vec<Argument>, Mistake> {
    let tokens = inside(parentheses);
    let mut rest = &tokens[..];
    let mut arguments = Vec::new();
    while !rest.is_empty() {
        let first_comma = rest.iter().position(|token| is_punct(token, ',')).unwrap_or(rest.len());
        let mut outputs = None;
        let mut fallback = rest[0].span();
        if let Some(equals) = assignment(&rest[..first_comma]) {
            fallback = rest[equals].span();
            outputs = Some((pattern(&rest[..equals], fallback)?, Extent::of(&rest[..equals], fallback)));
            rest = &rest[equals + 1..];
        }
        let (value, after) = rest.split_at(value_length(rest));
        if value.is_empty() {
            let place = if outputs.is_some() { "after `=`" } else { "before `,`" };
            return Err(Mistake::new(fallback, format!("expected an argument {place}")));
        }
        let closure = closure(&visible(value), report)?;
        arguments.push(Argument { outputs, value: Code::new(value, fallback), closure });
        rest = after.get(1..).unwrap_or_default();
    }
    Ok(arguments)
}

/// Where a closure's parameters start and end, if the tokens start with one.
fn bars(tokens: &[TokenTree]) -> Option<(usize, Option<usize>)> {
    let open = tokens.iter().position(|token| !is_word(token, "move") && !is_word(token, "async"))?;
    let close =
        tokens[open + 1..].iter().position(|token| is_punct(token, '|')).map(|close| open + 1 + close);
    is_punct(&tokens[open], '|').then_some((open, close))
}

/// The length of the expression at the start. A comma may be part of it, as in `f::<A, B>()`.
fn value_length(tokens: &[TokenTree]) -> usize {
    let body = match bars(tokens) {
        Some((_, None)) => return tokens.len(),
        Some((_, Some(close))) => close + 1,
        None => 0,
    };
    let commas: Vec<_> = (body..tokens.len()).filter(|&at| is_punct(&tokens[at], ',')).collect();
    let Some(&first) = commas.first() else { return tokens.len() };
    if !tokens[body..first].iter().any(|token| is_punct(token, '<') || is_punct(token, '|')) {
        return first;
    }
    let mut ends = commas.into_iter().chain([tokens.len()]);
    ends.find(|&end| syn::parse2::<syn::Expr>(stream(&tokens[..end])).is_ok()).unwrap_or(first)
}

fn closure(tokens: &[TokenTree], report: &mut Report) -> Result<Option<Closure>, Mistake> {
    let Some((open, close)) = bars(tokens) else { return Ok(None) };
    let Some(close) = close else {
        let mistake = Mistake::new(tokens[open].span(), "this closure's parameters have no closing `|`");
        let names = split_list(&tokens[open + 1..]).into_iter().map(|part| match part {
            [name] => as_name(name).map(Parameter::named),
            _ => None,
        });
        let Some(parameters) = names.collect() else { return Err(mistake) };
        return Ok(Some(without_body(parameters, mistake, report)));
    };
    let mut asynchronous =
        tokens[..open].iter().find(|keyword| is_word(keyword, "async")).map(TokenTree::span);
    for keyword in tokens[..open].iter().filter(|keyword| is_word(keyword, "move")) {
        let message = "remove this `move`: the tasks share what a closure captures\n\
                       to have the topology own its captures, write `trident!(move { … })`";
        report.error(keyword.span(), message);
    }
    let bar = tokens[close].span();
    let parameters = split_list(&tokens[open + 1..close]).into_iter().map(|tokens| parameter(tokens, bar));
    let parameters = parameters.collect::<Result<_, _>>()?;
    let (returns, body) = match &tokens[close + 1..] {
        [] => {
            let mistake = Mistake::new(bar, "expected the closure's body after its parameters");
            return Ok(Some(without_body(parameters, mistake, report)));
        }
        [minus, arrow, returns @ .., body] if is_punct(minus, '-') && is_punct(arrow, '>') => {
            (Some(Code::new(returns, arrow.span())), std::slice::from_ref(body))
        }
        // `|id| async move { … }` means the same as `async |id| { … }`.
        [keyword, moves @ .., body]
            if is_word(keyword, "async") && moves.iter().all(|it| is_word(it, "move")) =>
        {
            asynchronous = Some(keyword.span());
            (None, std::slice::from_ref(body))
        }
        body => (None, body),
    };
    Ok(Some(Closure { asynchronous, parameters, returns, body: Code::new(body, bar) }))
}

/// A closure that is still being typed. Its body is the value of the error, which rustc accepts as any type.
fn without_body(parameters: Vec<Parameter>, mistake: Mistake, report: &mut Report) -> Closure {
    let unknown = Ident::new("__unknown", Span::mixed_site());
    let body = Code { tokens: vec![unknown.into()], at: mistake.at };
    report.add(mistake);
    Closure { asynchronous: None, parameters, returns: None, body }
}

fn parameter(mut tokens: &[TokenTree], fallback: Span) -> Result<Parameter, Mistake> {
    let mut context = None;
    if let [hash, attribute, rest @ ..] = tokens {
        if let (true, Some(brackets)) = (is_punct(hash, '#'), as_group(attribute, Delimiter::Bracket)) {
            if !matches!(&inside(brackets)[..], [word] if is_word(word, "context")) {
                let at = Extent::of(&inside(brackets), brackets.span());
                return Err(Mistake::new(at, "unknown attribute; did you mean `context`?"));
            }
            (context, tokens) = (Some(brackets.span()), rest);
        }
    }
    if tokens.is_empty() {
        return Err(Mistake::new(context.unwrap_or(fallback), "expected a parameter's name"));
    }
    let name = match tokens
        .split_first()
        .filter(|(first, _)| is_word(first, "mut"))
        .map_or(tokens, |(_, rest)| rest)
    {
        [name] => as_name(name),
        [name, colon, _, ..] if is_punct(colon, ':') => as_name(name),
        _ => None,
    };
    Ok(Parameter { code: Code::new(tokens, fallback), name, context })
}
