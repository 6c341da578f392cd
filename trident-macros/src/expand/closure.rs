//! A user's closure as an expression in the stage's loop.
//!
//! The body is inlined, not called, so that its result can borrow from the fields and from temporaries without
//! any type being written. Its tokens are never changed.

use proc_macro2::TokenStream;
use quote::ToTokens;

use super::fields::{declaration_for, in_scope_of};
use super::names;
use super::spans::{self, code};
use crate::parse::tokens::is_punct;
use crate::pipeline::{Body, Closure, Given, OnError, OpId};
use crate::report::Extent;
use crate::suggest::name_of;
use crate::syntax::{Code, Parameter};

/// What becomes of a closure's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It makes fields, which may borrow from the body's temporaries.
    Makes,
    /// It is used at once, in a task.
    Judges,
    /// It is dropped, on the one thread that may change captures.
    Acts,
}

impl Closure {
    pub fn extent(&self) -> Extent {
        let (Body::Written(code) | Body::Call(_, code)) = &self.body;
        code.at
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
                // After a typo in the parameter, the body may have either name.
                let declared = name_of(&field.declared);
                if name_of(&field.written).trim_start_matches('_') != declared.trim_start_matches('_') {
                    let meant = in_scope_of(&field.declared, field.written.span());
                    let typo = &field.written;
                    return code!(let #meant = #view; let #written = #view; let _ = (#meant, #typo););
                }
                match tokens.iter().position(|token| is_punct(token, ':')) {
                    Some(colon) => {
                        let written = Code::new(&tokens[colon + 1..], at.last);
                        let view = spans::as_if_written(written.at, &view);
                        spans::check(
                            written.at,
                            "arriving",
                            &code!(__trident::PhantomData::<#written>, #view),
                        )
                    }
                    None => view.into_token_stream(),
                }
            }
            Given::Context => context.clone(),
            Given::Carried => code!(__carried),
            Given::Nothing => return TokenStream::new(),
        };
        if parameter.name.as_ref().is_some_and(|name| name_of(name).starts_with('_')) {
            // Without a call, clippy would say that this binding has no effect.
            return code!(at.first => let #written = __trident::identity(#value););
        }
        code!(at.first => let #written = #value;)
    }

    /// The parameters and the body.
    fn block(&self, context: &TokenStream) -> TokenStream {
        let at = self.extent().first;
        let bindings = self.parameters.iter().map(|(parameter, given)| self.bind(parameter, given, context));
        let body = match &self.body {
            // The braces of a block would drop its temporaries, in the user's edition.
            Body::Written(_) => self.statements().into_iter().collect(),
            Body::Call(callee, arguments) => {
                let callee = names::setup(*callee);
                code!(at => #callee #arguments)
            }
        };
        // The body may mean a variable of the caller's by the name of another field. If there is none, this
        // makes rustc's "cannot find value" point to the field.
        let others = self.other_fields.iter().filter(|field| self.mentions(&name_of(field)));
        let others: Vec<_> = others.map(|field| in_scope_of(field, at)).collect();
        let hint = (!others.is_empty()).then(|| code!({ #(let #others = (); let () = #others;)* }));
        code!(at => { #(#bindings)* #hint { #body } })
    }

    /// The result's type, as far as it is written or has to be.
    fn result_type(&self, role: Role, on_error: OnError) -> Option<TokenStream> {
        let (at, is_fallible) = (self.extent().first, on_error != OnError::Infallible);
        match &self.returns {
            Some(returns) => Some(returns.to_token_stream()),
            None if is_fallible && self.ends_in("Ok") => {
                Some(code!(at => __trident::Result<_, __trident::BoxError>))
            }
            None if is_fallible && role != Role::Makes && self.ends_in("Err") => {
                Some(code!(at => __trident::Result<(), _>))
            }
            None if !is_fallible && role == Role::Acts && self.only_panics() => Some(code!(at => ())),
            None => None,
        }
    }

    /// The result of an `async` closure, always as a `Result` with a boxed error.
    pub fn evaluate_async(&self, on_error: OnError) -> TokenStream {
        let (at, block) = (self.extent().first, self.block(&code!(__step.context())));
        let returns = self.result_type(Role::Makes, on_error).map(|returns| code!(at => : #returns));
        let result = match on_error {
            OnError::Infallible => code!(__trident::Ok(__result)),
            _ => spans::checked(self.extent(), "fallible", &code!(__result)),
        };
        code!(at => { let __result #returns = async #block.await; #result })
    }

    /// The closure's result. It is a `Result` with a boxed error unless `on_error` is `Infallible`.
    pub fn evaluate(&self, op: OpId, role: Role, on_error: OnError, context: &TokenStream) -> TokenStream {
        let (at, block, returns) =
            (self.extent().first, self.block(context), self.result_type(role, on_error));
        let is_fallible = on_error != OnError::Infallible;
        let is_stateless = !self.parameters.iter().any(|(_, given)| matches!(given, Given::Carried));
        let is_called = is_fallible || self.leaves_early() || returns.is_some();
        let returns = returns.map(|returns| code!(at => -> #returns));
        // Only a closure can be checked for changing its captures, and a closure drops its temporaries.
        let can_be_called =
            is_called || role == Role::Judges || self.may_hold_a_lock() || self.has_plain_value();
        let value = if role != Role::Acts && is_stateless && can_be_called && self.may_capture() {
            let body = code!(at => #[inline(always)] || #returns #block);
            let body = spans::checked(self.extent(), "only_reads", &body);
            code!(at => #body())
        } else if is_called {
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
        let result = spans::checked(self.extent(), "fallible", &code!(__result));
        let once = code!(at => { let __result = #value; #result });
        // A call that may have changed its accumulator or slot cannot be repeated.
        if is_stateless {
            code!(at => __trident::retrying(__step, #op, || #once))
        } else {
            once
        }
    }
}
