//! Collects the user's mistakes, so that one build reports them all.

use proc_macro2::{Ident, Span, TokenTree};

/// A stretch of the user's source. Stable Rust cannot join spans, so this keeps both ends.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub first: Span,
    pub last: Span,
}

impl Extent {
    /// The extent of `tokens`, or `fallback` if there are none.
    pub fn of(tokens: &[TokenTree], fallback: Span) -> Self {
        let span = |token: Option<&TokenTree>| token.map_or(fallback, TokenTree::span);
        Self { first: span(tokens.first()), last: span(tokens.last()) }
    }
}

impl From<Span> for Extent {
    fn from(span: Span) -> Self {
        Self { first: span, last: span }
    }
}

#[derive(Debug)]
pub struct Mistake {
    pub at: Extent,
    pub message: String,
    /// For a name that was not found: that name, and the declaration that was taken for it.
    guess: Option<(Ident, Ident)>,
}

impl Mistake {
    pub fn new(at: impl Into<Extent>, message: impl Into<String>) -> Self {
        Self { at: at.into(), message: message.into(), guess: None }
    }
}

#[derive(Default)]
pub struct Report {
    mistakes: Vec<Mistake>,
}

impl Report {
    pub fn add(&mut self, mistake: Mistake) {
        self.mistakes.push(mistake);
    }

    pub fn error(&mut self, at: impl Into<Extent>, message: impl Into<String>) {
        self.add(Mistake::new(at, message));
    }

    /// Reports that `written` was not found, and that `meant` stands in for it. If that happens again, the
    /// declaration may be what is misspelt, so all such uses share one error.
    pub fn misspelt(&mut self, written: &Ident, meant: &Ident, message: String) {
        let is_same = |(other, taken): &(Ident, Ident)| {
            other == written && taken == meant && taken.span().start() == meant.span().start()
        };
        let Some(first) = self.mistakes.iter_mut().find(|first| first.guess.as_ref().is_some_and(is_same))
        else {
            let guess = Some((written.clone(), meant.clone()));
            return self.add(Mistake { at: written.span().into(), message, guess });
        };
        let line = meant.span().start().line;
        first.message = format!(
            "{message}\n`{written}` is used again below; if it is right, correct `{meant}` on line {line}"
        );
    }

    /// Takes back the last mistake, for a caller that cannot go on after it.
    pub fn take_last(&mut self) -> Mistake {
        self.mistakes.pop().expect("a mistake was just reported")
    }

    pub fn len(&self) -> usize {
        self.mistakes.len()
    }

    /// Forgets the mistakes after the first `len`: they were echoes of an earlier one.
    pub fn truncate(&mut self, len: usize) {
        self.mistakes.truncate(len);
    }

    /// The mistakes in the order of the source.
    pub fn into_mistakes(mut self) -> Vec<Mistake> {
        self.mistakes.sort_by_key(|mistake| mistake.at.first.start());
        self.mistakes
    }
}
