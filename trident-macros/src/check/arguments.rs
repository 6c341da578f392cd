//! The shapes that arguments come in: closures, things applied to fields, and plain values.

use proc_macro2::{Delimiter, Group, Ident, TokenTree};

use super::chain::Step;
use super::stream::Stream;
use super::Checker;
use crate::operations::Property;
use crate::parse;
use crate::parse::tokens::{as_group, is_word, stream as token_stream, visible};
use crate::pipeline::{Body, Closure, Given, OnError, Setup, SetupId, Use};
use crate::report::{Extent, Mistake};
use crate::syntax::{self, Argument, Code, Parameter, Pattern};

/// `callee(arguments)`.
pub struct Application {
    pub callee: Code,
    pub parentheses: Group,
}

impl Application {
    pub fn of(value: &Code) -> Option<Self> {
        let tokens = visible(&value.tokens);
        let (last, callee) = tokens.split_last().filter(|(_, callee)| !callee.is_empty())?;
        let parentheses = as_group(last, Delimiter::Parenthesis)?.clone();
        let is_callable = matches!(
            syn::parse2(token_stream(callee)).ok()?,
            syn::Expr::Path(_)
                | syn::Expr::Call(_)
                | syn::Expr::MethodCall(_)
                | syn::Expr::Paren(_)
                | syn::Expr::Struct(_)
                | syn::Expr::Group(_)
                | syn::Expr::Try(_)
        );
        is_callable.then(|| Self { callee: Code::new(callee, last.span()), parentheses })
    }

    pub fn calls(&self, name: &str) -> bool {
        matches!(&self.callee.tokens[..], [only] if is_word(only, name))
    }
}

impl Step {
    /// A mistake in the arguments, with the right form.
    pub fn wrong(&self, at: impl Into<Extent>, problem: &str) -> Mistake {
        Mistake::new(at, format!("{problem}\nwrite it as `.{}`", self.operation.form))
    }

    /// Exactly `N` arguments.
    pub fn exactly<const N: usize>(&self) -> Result<&[Argument; N], Mistake> {
        let arguments = &self.call.arguments[..];
        arguments.try_into().map_err(|_| {
            let wanted = ["no arguments", "one argument", "two arguments"][N];
            let at = arguments.get(N).map_or(self.call.parentheses.into(), Argument::extent);
            self.wrong(at, &format!("`{}` takes {wanted}", self.operation.name))
        })
    }

    pub fn at_least_one<'a>(&self, arguments: &'a [Argument], what: &str) -> Result<&'a [Argument], Mistake> {
        match arguments {
            [] => Err(self.wrong(
                self.call.parentheses,
                &format!("`{}` needs at least one {what}", self.operation.name),
            )),
            _ => Ok(arguments),
        }
    }

    /// An argument that makes no fields.
    pub fn unnamed<'a>(&self, argument: &'a Argument) -> Result<&'a Code, Mistake> {
        match &argument.outputs {
            Some((_, at)) => {
                Err(self.wrong(*at, &format!("this argument of `{}` makes no field", self.operation.name)))
            }
            None => Ok(&argument.value),
        }
    }

    /// Ordinary Rust that is no closure.
    pub fn value(&self, argument: &Argument) -> Result<Code, Mistake> {
        match argument.closure {
            Some(_) => {
                Err(self
                    .wrong(argument.value.at, &format!("`{}` takes no closure here", self.operation.name)))
            }
            None => self.unnamed(argument).cloned(),
        }
    }

    /// The names before `=`.
    pub fn outputs(&self, argument: &Argument) -> Result<Pattern<Ident>, Mistake> {
        let missing = || self.wrong(argument.value.at, "name the field that this makes");
        argument.outputs.as_ref().map(|(pattern, _)| pattern.clone()).ok_or_else(missing)
    }

    pub fn on_error(&self) -> OnError {
        if self.call.question.is_some() {
            OnError::Stop
        } else {
            OnError::Infallible
        }
    }
}

impl Checker<'_> {
    pub(super) fn setup(&mut self, setup: Setup) -> SetupId {
        self.pipeline.setups.push(setup);
        self.pipeline.setups.len() - 1
    }

    /// The only argument, as a value that goes through the runtime's `check`.
    pub(super) fn only_value(&mut self, step: &Step, check: &'static str) -> Result<SetupId, Mistake> {
        let [argument] = step.exactly()?;
        Ok(self.setup(Setup::Checked(check, step.value(argument)?)))
    }

    /// The only argument, as a function that makes no field.
    pub(super) fn only_function(&mut self, stream: &Stream, step: &Step) -> Result<Closure, Mistake> {
        let [argument] = step.exactly()?;
        step.unnamed(argument)?;
        self.function(stream, step, argument)
    }

    /// The fields in the parentheses of an application. One may stand twice.
    pub(super) fn applied_to(
        &mut self,
        stream: &Stream,
        application: &Application,
    ) -> Result<Vec<Use>, Mistake> {
        let arguments = parse::arguments(&application.parentheses, self.report)?;
        let fields = arguments.iter().map(|argument| self.field_list(stream, std::slice::from_ref(argument)));
        Ok(fields.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// A closure, or a function that is applied to fields.
    pub(super) fn function(
        &mut self,
        stream: &Stream,
        step: &Step,
        argument: &Argument,
    ) -> Result<Closure, Mistake> {
        if let Some(closure) = &argument.closure {
            return self.closure(stream, step, closure, None);
        }
        let expected = || {
            step.wrong(argument.value.at, "expected a closure, or a function applied to fields: `f(a, b)`")
        };
        let application = Application::of(&argument.value).ok_or_else(expected)?;
        let fields = self.applied_to(stream, &application)?;
        let parameters =
            fields.into_iter().map(|field| (Parameter::named(field.written.clone()), Given::Field(field)));
        // A path stays in place, so that it may be generic, and is captured like anything else in a closure.
        let body = match application.callee.tokens.last() {
            Some(TokenTree::Group(group)) if group.delimiter() != Delimiter::None => {
                let arguments = Code::new(&[application.parentheses.clone().into()], group.span());
                Body::Call(self.setup(Setup::Value(application.callee)), arguments)
            }
            _ => Body::Written(argument.value.clone()),
        };
        Ok(Closure { parameters: parameters.collect(), returns: None, body, other_fields: Vec::new() })
    }

    /// `carried` is what the first parameter stands for, if it is no field.
    pub(super) fn closure(
        &mut self,
        stream: &Stream,
        step: &Step,
        closure: &syntax::Closure,
        carried: Option<&str>,
    ) -> Result<Closure, Mistake> {
        let syntax::Closure { asynchronous, parameters, returns, body } = closure.clone();
        if let Some(keyword) = asynchronous.filter(|_| !step.operation.verb.has(Property::Awaits)) {
            let name = step.operation.name;
            let message =
                format!("the closure of `{name}` cannot be `async`; await in a `with` or a `peek` before it");
            return Err(Mistake::new(keyword, message));
        }
        if let (Some(what), true) = (carried, parameters.first().is_none_or(|first| first.context.is_some()))
        {
            return Err(step.wrong(body.at, &format!("the first parameter of this closure must be {what}")));
        }
        self.refuse_duplicates(parameters.iter().filter_map(|parameter| parameter.name.as_ref()));
        let mut checked = Vec::new();
        for (index, parameter) in parameters.into_iter().enumerate() {
            let given = match &parameter.name {
                _ if index == 0 && carried.is_some() => Given::Carried,
                _ if parameter.context.is_some() => Given::Context,
                Some(name) => Given::Field(self.field(stream, name, Some(&body))),
                None if matches!(&parameter.code.tokens[..], [only] if is_word(only, "_")) => Given::Nothing,
                None => {
                    return Err(
                        step.wrong(parameter.code.at, "each parameter is the name of a field, not a pattern")
                    )
                }
            };
            checked.push((parameter, given));
        }
        let mut closure =
            Closure { parameters: checked, returns, body: Body::Written(body), other_fields: Vec::new() };
        let reads = closure.reads();
        let others = stream.columns.iter().filter(|column| reads.iter().all(|read| read.id != column.id));
        closure.other_fields.extend(others.map(|column| column.name.clone()));
        Ok(closure)
    }
}
