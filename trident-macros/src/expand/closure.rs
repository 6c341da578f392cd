//! A user's closure as an expression in the stage's loop.
//!
//! The body is inlined, not called, so that its result can borrow from the fields and from temporaries without
//! any type being written. Its tokens are never changed.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;

use super::fields::declaration_for;
use super::names::{self, code};
use crate::parse::tokens::{as_group, inside, is_punct, is_word, walk};
use crate::pipeline::{Body, Closure, Given, OnError};
use crate::report::Extent;
use crate::suggest::name_of;
use crate::syntax::{Code, Parameter};

impl Closure {
    pub fn extent(&self) -> Extent {
        let (Body::Written(code) | Body::Call(_, code)) = &self.body;
        code.at
    }

    fn tokens(&self) -> &[TokenTree] {
        let (Body::Written(code) | Body::Call(_, code)) = &self.body;
        &code.tokens
    }

    fn has_token(&self, wanted: impl Fn(&TokenTree, Option<&TokenTree>) -> bool) -> bool {
        let mut found = false;
        walk(self.tokens(), &mut |tokens| {
            found |= tokens
                .iter()
                .enumerate()
                .any(|(at, token)| wanted(token, at.checked_sub(1).map(|at| &tokens[at])));
        });
        found
    }

    /// Whether the body seems to read the variable, in code or in a format string.
    fn mentions(&self, name: &str) -> bool {
        self.has_token(|token, before| match token {
            TokenTree::Ident(ident) => {
                name_of(ident) == name && !before.is_some_and(|before| is_punct(before, '.'))
            }
            TokenTree::Literal(text) => {
                ["}", ":"].iter().any(|end| text.to_string().contains(&format!("{{{name}{end}")))
            }
            _ => false,
        })
    }

    /// Whether a temporary of the body may be a guard. If that lived on through the operations that follow, as
    /// other temporaries do, one of them that takes the same lock would wait forever.
    fn may_hold_a_lock(&self) -> bool {
        const GUARDS: [&str; 9] =
            ["lock", "guard", "read", "write", "borrow", "entry", "get", "acquire", "iter_mut"];
        self.has_token(|token, _| {
            let TokenTree::Ident(ident) = token else { return false };
            let name = ident.to_string();
            GUARDS.iter().any(|guard| name == *guard || name.split('_').any(|word| word == *guard))
        })
    }

    /// Whether the body's value is `Ok(…)`, which leaves the error's type open.
    fn ends_in_ok(&self) -> bool {
        let statements = match self.tokens() {
            [only] => as_group(only, Delimiter::Brace).map(inside).unwrap_or_default(),
            tokens => tokens.to_vec(),
        };
        match &statements[..] {
            [before @ .., ok, TokenTree::Group(_)] => {
                is_word(ok, "Ok") && !before.last().is_some_and(|last| is_punct(last, ':'))
            }
            _ => false,
        }
    }

    fn bind(&self, parameter: &Parameter, given: &Given, context: &TokenStream) -> TokenStream {
        let Parameter { code: written @ Code { tokens, at }, .. } = parameter;
        let value = match given {
            Given::Field(field) => {
                let view = names::field(field.id);
                // A parameter that is not used keeps its own binding, so that rustc warns there.
                let is_plain_and_used = tokens.len() == 1 && self.mentions(&name_of(&field.written));
                if let Some(declared) = declaration_for(field).filter(|_| is_plain_and_used) {
                    return code!(at.first => let #declared = #view; let _ = #written;);
                }
                view.into_token_stream()
            }
            Given::Context => context.clone(),
            Given::Carried => code!(__carried),
            Given::Nothing => return TokenStream::new(),
        };
        code!(at.first => let #written = #value;)
    }

    /// The closure's result. It is a `Result` with a boxed error unless `on_error` is `Infallible`.
    pub fn evaluate(&self, on_error: OnError, context: &TokenStream) -> TokenStream {
        let at = self.extent().first;
        let bindings = self.parameters.iter().map(|(parameter, given)| self.bind(parameter, given, context));
        let body = match &self.body {
            // The braces of a block would drop its temporaries, in the user's edition.
            Body::Written(Code { tokens, .. }) => match &tokens[..] {
                [TokenTree::Group(block)] if block.delimiter() == Delimiter::Brace => block.stream(),
                _ => tokens.iter().cloned().collect(),
            },
            Body::Call(callee, arguments) => {
                let callee = names::setup(*callee);
                code!(at => #callee #arguments)
            }
        };
        let block = code!(at => { #(#bindings)* { #body } });

        let is_fallible = on_error != OnError::Infallible;
        let returns = match &self.returns {
            Some(returns) => Some(returns.to_token_stream()),
            None => (is_fallible && self.ends_in_ok())
                .then(|| code!(at => __trident::Result<_, __trident::BoxError>)),
        };
        let leaves_early = self.has_token(|token, _| is_word(token, "return") || is_punct(token, '?'));
        let value = if is_fallible || leaves_early || returns.is_some() {
            let returns = returns.map(|returns| code!(at => -> #returns));
            code!(at => __trident::call(|| #returns #block))
        } else if self.may_hold_a_lock() {
            code!(at => { let __value = '__body: #block; __value })
        } else {
            // The label keeps a `break` or `continue` in the body from reaching the stage's loop.
            code!(at => '__body: #block)
        };
        if !is_fallible {
            return value;
        }
        let result = names::as_if_written(self.extent(), &code!(__result));
        let once = code!(at => { let __result = #value; __trident::fallible(#result) });
        // A call that may have changed its accumulator or slot cannot be repeated.
        let is_stateless = !self.parameters.iter().any(|(_, given)| matches!(given, Given::Carried));
        if is_stateless {
            code!(at => __trident::retrying(__step, || #once))
        } else {
            once
        }
    }
}
