//! The pipeline as it was written. Rust code inside it stays tokens, so half-typed code passes through.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};

use crate::report::Extent;

pub struct Syntax {
    pub is_move: bool,
    pub statements: Vec<Statement>,
}

pub enum Statement {
    Spout {
        name: Ident,
        schema: Schema<Ident>,
        source: Code,
    },
    /// `None` stands for `_`.
    Let {
        names: Vec<Option<Ident>>,
        at: Extent,
        chain: Chain,
    },
    Chain(Chain),
    /// The keyword, and the store.
    Checkpoint(Span, Code),
    Cluster(Span, Code),
    /// A statement that did not parse. Any of its names may be a stream that it declares or uses.
    Broken(Vec<Ident>),
}

/// The fields of a spout. `F` is a field: its name here, its id once it is checked.
pub enum Schema<F> {
    /// Each field with its type. `at` is the parentheses.
    Typed {
        fields: Vec<(F, Code)>,
        at: Span,
    },
    Struct(Pattern<F>),
}

/// The names of what an operation makes.
#[derive(Clone)]
pub enum Pattern<F> {
    Field(F),
    /// `_`, or `..` in a tuple.
    Skip(TokenStream),
    Tuple(Vec<Pattern<F>>, Span),
    /// `rest` is the `..`, if there is one.
    Struct {
        path: TokenStream,
        members: Vec<(TokenTree, Pattern<F>)>,
        rest: TokenStream,
        braces: Span,
    },
}

impl<F> Pattern<F> {
    pub fn map<G>(self, convert: &mut impl FnMut(F) -> G) -> Pattern<G> {
        match self {
            Self::Field(field) => Pattern::Field(convert(field)),
            Self::Skip(tokens) => Pattern::Skip(tokens),
            Self::Tuple(parts, at) => {
                Pattern::Tuple(parts.into_iter().map(|part| part.map(convert)).collect(), at)
            }
            Self::Struct { path, members, rest, braces } => {
                let members = members.into_iter().map(|(member, part)| (member, part.map(convert))).collect();
                Pattern::Struct { path, members, rest, braces }
            }
        }
    }

    pub fn fields(&self) -> Vec<&F> {
        match self {
            Self::Field(field) => vec![field],
            Self::Skip(_) => Vec::new(),
            Self::Tuple(parts, _) => parts.iter().flat_map(Self::fields).collect(),
            Self::Struct { members, .. } => members.iter().flat_map(|(_, part)| part.fields()).collect(),
        }
    }
}

pub struct Chain {
    pub stream: Ident,
    pub calls: Vec<Call>,
    /// Whether something after the last call did not parse.
    pub is_cut_short: bool,
}

pub struct Call {
    pub name: Ident,
    pub parentheses: Span,
    pub arguments: Vec<Argument>,
    /// The `?` after it.
    pub question: Option<Span>,
    /// Whether its arguments did not parse. That has been reported.
    pub is_broken: bool,
}

pub struct Argument {
    /// What stands before `=`.
    pub outputs: Option<(Pattern<Ident>, Extent)>,
    /// What follows it; never empty.
    pub value: Code,
    /// The value again, if it is a closure.
    pub closure: Option<Closure>,
}

impl Argument {
    pub fn extent(&self) -> Extent {
        let value = self.value.at;
        self.outputs.as_ref().map_or(value, |(_, at)| Extent { first: at.first, last: value.last })
    }
}

/// The user's Rust: an expression or a type.
#[derive(Clone)]
pub struct Code {
    pub tokens: Vec<TokenTree>,
    pub at: Extent,
}

impl Code {
    pub fn new(tokens: &[TokenTree], fallback: Span) -> Self {
        Self { tokens: tokens.to_vec(), at: Extent::of(tokens, fallback) }
    }
}

impl quote::ToTokens for Code {
    fn to_tokens(&self, stream: &mut TokenStream) {
        stream.extend(self.tokens.iter().cloned());
    }
}

#[derive(Clone)]
pub struct Closure {
    /// The keyword, if it has it.
    pub asynchronous: Option<Span>,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Code>,
    pub body: Code,
}

#[derive(Clone)]
pub struct Parameter {
    /// The whole parameter, without its attribute: `mut n: u32`, or any pattern.
    pub code: Code,
    /// Its name, if it is not another kind of pattern.
    pub name: Option<Ident>,
    /// Where it is marked `#[context]`.
    pub context: Option<Span>,
}

impl Parameter {
    pub fn named(name: Ident) -> Self {
        Self { code: Code::new(&[name.clone().into()], name.span()), name: Some(name), context: None }
    }
}
