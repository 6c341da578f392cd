//! From tokens to [`Syntax`]. A statement that does not parse is reported, and the others go on.

mod arguments;
mod pattern;
pub mod tokens;

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use syn::parse::{ParseStream, Parser};

pub use self::arguments::arguments;
use self::tokens::{as_group, as_name, inside, is_punct, is_word, split_list, stream, visible};
use crate::operations::{look_up, Lookup};
use crate::report::{Extent, Mistake, Report};
use crate::suggest::{name_of, nearest};
use crate::syntax::{Call, Chain, Code, Statement, Syntax};

const SPOUT_FORM: &str = "a spout is declared as `spout people(name: String, age: u32) = source;`";

pub fn parse(input: TokenStream, report: &mut Report) -> Syntax {
    let mut tokens: Vec<_> = input.into_iter().collect();
    let mut is_move = false;
    if let [keyword, block] = &tokens[..] {
        let means_move = nearest(&keyword.to_string(), &["move"]).is_some();
        if let (true, Some(block)) = (means_move, as_group(block, Delimiter::Brace)) {
            if !is_word(keyword, "move") {
                report.error(keyword.span(), format!("unknown keyword `{keyword}`; did you mean `move`?"));
            }
            (is_move, tokens) = (true, inside(block));
        }
    }
    if let [TokenTree::Group(block)] = &tokens[..] {
        tokens = inside(block);
    }
    let mut statements = Vec::new();
    for mut rest in tokens.split(|token| is_punct(token, ';')) {
        // There is more than one statement here if a `;` is missing.
        while !rest.is_empty() {
            let mut cursor = Cursor { tokens: rest, next: 0, report };
            match cursor.statement() {
                Ok(statement) => {
                    let (done, more) = rest.split_at(cursor.next);
                    if let (Some(last), false) = (done.last(), more.is_empty()) {
                        report.error(last_span(last), "expected `;` after this");
                    }
                    statements.push(statement);
                    rest = more;
                }
                Err(mistake) => {
                    report.add(mistake);
                    statements.push(Statement::Broken(names_in(std::mem::take(&mut rest))));
                }
            }
        }
    }
    if statements.is_empty() {
        report.error(Span::call_site(), format!("this pipeline is empty; {SPOUT_FORM}"));
    }
    Syntax { is_move, statements }
}

fn last_span(token: &TokenTree) -> Span {
    if let TokenTree::Group(group) = token {
        group.span_close()
    } else {
        token.span()
    }
}

fn names_in(tokens: &[TokenTree]) -> Vec<Ident> {
    let mut names = Vec::new();
    tokens::walk(tokens, &mut |tokens| names.extend(tokens.iter().filter_map(as_name)));
    names
}

/// A place in the tokens of one statement.
struct Cursor<'a> {
    tokens: &'a [TokenTree],
    next: usize,
    report: &'a mut Report,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [TokenTree] {
        &self.tokens[self.next..]
    }

    /// Takes the next token if `convert` accepts it.
    fn take<T>(&mut self, convert: impl FnOnce(&'a TokenTree) -> Option<T>) -> Option<T> {
        let converted = convert(self.rest().first()?)?;
        self.next += 1;
        Some(converted)
    }

    fn punct(&mut self, wanted: char) -> Option<Span> {
        self.take(|token| is_punct(token, wanted).then(|| token.span()))
    }

    fn name(&mut self) -> Option<Ident> {
        self.take(|token| visible(std::slice::from_ref(token)).first().and_then(as_name))
    }

    /// A mistake on the next token, or on the last if there is none.
    fn expected(&self, message: impl Into<String>) -> Mistake {
        Mistake::new(self.tokens[self.next.min(self.tokens.len() - 1)].span(), message)
    }

    fn statement(&mut self) -> Result<Statement, Mistake> {
        // Two names in a row, or a name and a pattern, can only be a keyword and what it declares.
        let declares = match self.rest() {
            [_, TokenTree::Ident(_) | TokenTree::Group(_), ..] => true,
            [first, more @ ..] => {
                (is_word(first, "checkpoint") || is_word(first, "cluster"))
                    && !more.first().is_some_and(|it| is_punct(it, '.'))
            }
            [] => false,
        };
        let Some(TokenTree::Ident(first)) = self.rest().first().filter(|_| declares) else {
            return self.chain().map(Statement::Chain);
        };
        let keywords = ["spout", "let", "checkpoint", "cluster"];
        let Some(keyword) = nearest(&first.to_string(), &keywords).map(|index| keywords[index]) else {
            return Err(self.expected(
                "expected `spout`, `let`, `checkpoint`, `cluster`, or a stream and its operations: `people.filter(…)`",
            ));
        };
        if first != keyword {
            self.report.error(first.span(), format!("unknown keyword `{first}`; did you mean `{keyword}`?"));
        }
        self.next += 1;
        match keyword {
            "spout" => self.spout(),
            "let" => self.binding(),
            "cluster" if self.rest().is_empty() => {
                Err(self.expected("expected a cluster, as in `cluster Cluster::from_env()?;`"))
            }
            "cluster" => Ok(Statement::Cluster(first.span(), self.expression(first.span()))),
            _ if self.rest().is_empty() => {
                Err(self.expected("expected a store, as in `checkpoint Sqlite::open(path)?;`"))
            }
            _ => Ok(Statement::Checkpoint(first.span(), self.expression(first.span()))),
        }
    }

    fn expression(&mut self, fallback: Span) -> Code {
        let tokens = &self.rest()[..expression_length(self.rest())];
        self.next += tokens.len();
        Code::new(tokens, fallback)
    }

    fn spout(&mut self) -> Result<Statement, Mistake> {
        let name =
            self.name().ok_or_else(|| self.expected(format!("expected the spout's name\n{SPOUT_FORM}")))?;
        let fields = self.take(|token| as_group(token, Delimiter::Parenthesis));
        let schema = pattern::schema(
            fields.ok_or_else(|| self.expected(format!("expected the spout's fields\n{SPOUT_FORM}")))?,
        )?;
        if self.punct('=').is_none() || self.rest().is_empty() {
            return Err(self.expected(format!("expected `=` and the spout's source\n{SPOUT_FORM}")));
        }
        Ok(Statement::Spout { source: self.expression(name.span()), name, schema })
    }

    fn binding(&mut self) -> Result<Statement, Mistake> {
        let wrong = self.expected("expected a stream's name, or two as in `let (good, bad) = …`");
        let token = &self.rest()[0];
        let parts = as_group(token, Delimiter::Parenthesis).map_or_else(|| vec![token.clone()], inside);
        let names = split_list(&parts).into_iter().map(|part| match &visible(part)[..] {
            [name] if is_word(name, "_") => Some(None),
            [name] => as_name(name).map(Some),
            _ => None,
        });
        let names = names.collect::<Option<_>>().ok_or(wrong)?;
        self.next += 1;
        self.punct('=').ok_or_else(|| self.expected("expected `=` after the stream's name"))?;
        Ok(Statement::Let { names, at: token.span().into(), chain: self.chain()? })
    }

    fn chain(&mut self) -> Result<Chain, Mistake> {
        let stream = self.name().ok_or_else(|| self.expected("expected a stream's name"))?;
        let mut chain = Chain { stream, calls: Vec::new(), is_cut_short: false };
        loop {
            let call = match self.rest() {
                [] => return Ok(chain),
                [dot, ..] if is_punct(dot, '.') => {
                    self.next += 1;
                    self.call()
                }
                [TokenTree::Ident(name), TokenTree::Group(_), ..] if name != "let" => {
                    self.report.error(name.span(), format!("expected `.` before `{name}`"));
                    self.call()
                }
                [TokenTree::Ident(_), _, ..] if !chain.calls.is_empty() => return Ok(chain),
                _ => Err(self.expected("expected `.` and an operation, or `;`")),
            };
            match call {
                Ok(call) => chain.calls.push(call),
                Err(mistake) => {
                    self.report.add(mistake);
                    (self.next, chain.is_cut_short) = (self.tokens.len(), true);
                }
            }
        }
    }

    /// Skips `::<…>`, as in `collect::<Vec<_>>()`.
    fn turbofish(&mut self) -> Option<Extent> {
        let rest = self.rest();
        let first = rest.first().filter(|first| is_punct(first, ':'))?;
        let ends = |pair: &[TokenTree]| {
            is_punct(&pair[0], '>') && as_group(&pair[1], Delimiter::Parenthesis).is_some()
        };
        let last = rest.windows(2).position(ends)?;
        self.next += last + 1;
        Some(Extent { first: first.span(), last: rest[last].span() })
    }

    fn call(&mut self) -> Result<Call, Mistake> {
        let name = self.name().ok_or_else(|| self.expected("expected an operation after `.`"))?;
        // An unknown name is a mistake of its own, whose message shows the right form.
        let is_known = matches!(look_up(&name_of(&name)), Lookup::Exact(_));
        if let Some(types) = self.turbofish().filter(|_| is_known) {
            self.report.error(types, format!("remove these types: `{name}` takes none"));
        }
        let Some(group) = self.take(|token| as_group(token, Delimiter::Parenthesis)) else {
            if is_known || !self.rest().is_empty() {
                return Err(Mistake::new(name.span(), format!("expected `(…)` after `{name}`")));
            }
            return Ok(Call {
                parentheses: name.span(),
                name,
                arguments: Vec::new(),
                question: None,
                is_broken: true,
            });
        };
        let parsed = arguments(group, self.report).map_err(|mistake| self.report.add(mistake));
        let (is_broken, arguments) = (parsed.is_err(), parsed.unwrap_or_default());
        Ok(Call { name, parentheses: group.span(), arguments, question: self.punct('?'), is_broken })
    }
}

/// All of `tokens`, unless they are a whole expression and then the start of another statement.
fn expression_length(tokens: &[TokenTree]) -> usize {
    let after_expression =
        |input: ParseStream<'_>| input.parse::<syn::Expr>().and_then(|_| input.parse::<TokenStream>());
    let left: Vec<_> = after_expression.parse2(stream(tokens)).unwrap_or_default().into_iter().collect();
    if matches!(left[..], [TokenTree::Ident(_), _, ..]) {
        tokens.len().saturating_sub(left.len()).max(1)
    } else {
        tokens.len()
    }
}
