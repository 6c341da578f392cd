//! What can be told about a closure's body from its tokens alone.

use proc_macro2::{Delimiter, TokenTree};

use crate::parse::tokens::{as_group, as_name, inside, is_punct, is_word, walk};
use crate::pipeline::{Body, Closure};
use crate::suggest::name_of;

impl Closure {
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
    pub(super) fn mentions(&self, name: &str) -> bool {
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
    pub(super) fn may_hold_a_lock(&self) -> bool {
        const GUARDS: [&str; 9] =
            ["lock", "guard", "read", "write", "borrow", "entry", "get", "acquire", "iter_mut"];
        self.has_token(|token, _| {
            let TokenTree::Ident(ident) = token else { return false };
            let name = ident.to_string();
            GUARDS.iter().any(|guard| name == *guard || name.split('_').any(|word| word == *guard))
        })
    }

    /// Whether the body's value is `Ok(…)` or `Err(…)`, as asked. Each leaves the other's type open.
    pub(super) fn ends_in(&self, variant: &str) -> bool {
        match &self.statements()[..] {
            [before @ .., name, TokenTree::Group(_)] => {
                is_word(name, variant) && !before.last().is_some_and(|last| is_punct(last, ':'))
            }
            _ => false,
        }
    }

    /// Whether the body is `todo!()` or the like, which leaves its type open.
    pub(super) fn only_panics(&self) -> bool {
        matches!(&self.statements()[..], [name, bang, _] if is_punct(bang, '!')
            && ["panic", "todo", "unimplemented", "unreachable"].iter().any(|known| is_word(name, known)))
    }

    /// The body, without the braces of a block.
    pub(super) fn statements(&self) -> Vec<TokenTree> {
        match self.tokens() {
            [only] => as_group(only, Delimiter::Brace).map_or_else(|| vec![only.clone()], inside),
            tokens => tokens.to_vec(),
        }
    }

    pub(super) fn leaves_early(&self) -> bool {
        self.has_token(|token, _| is_word(token, "return") || is_punct(token, '?'))
    }

    /// Whether the body seems to name a variable besides its parameters.
    pub(super) fn may_capture(&self) -> bool {
        let is_parameter = |token: &TokenTree| {
            self.parameters
                .iter()
                .filter_map(|(it, _)| it.name.as_ref())
                .any(|name| is_word(token, &name.to_string()))
        };
        let mut found = false;
        walk(self.tokens(), &mut |tokens| {
            found |= tokens.iter().enumerate().any(|(at, token)| {
                let is_member = tokens[..at].last().is_some_and(|it| is_punct(it, '.') || is_punct(it, ':'));
                let is_item = tokens.get(at + 1).is_some_and(|it| is_punct(it, '!') || is_punct(it, ':'));
                is_variable(token) && !is_member && !is_item && !is_parameter(token)
            });
        });
        found
    }

    /// Whether the body's value surely borrows from no temporary: it is `a`, or `a.method(b, c)`, perhaps unwrapped.
    pub(super) fn has_plain_value(&self) -> bool {
        let statements = self.statements();
        let is_plain = |token: &TokenTree| {
            is_variable(token) || is_punct(token, ',') || matches!(token, TokenTree::Literal(_))
        };
        let value = match statements.rsplit(|token| is_punct(token, ';')).next().unwrap_or_default() {
            [value @ .., dot, unwrap, _] if is_punct(dot, '.') && is_word(unwrap, "unwrap") => value,
            value => value,
        };
        match value {
            [] => true,
            [only] => is_plain(only),
            [receiver, dot, _, TokenTree::Group(arguments)] => {
                is_variable(receiver) && is_punct(dot, '.') && inside(arguments).iter().all(is_plain)
            }
            _ => false,
        }
    }
}

fn is_variable(token: &TokenTree) -> bool {
    is_word(token, "self")
        || as_name(token).is_some_and(|name| !name_of(&name).starts_with(char::is_uppercase))
}
