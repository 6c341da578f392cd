//! Where records end: at each line end that is not inside quotes.

use memchr::{memchr, memrchr};

use super::Marks;

/// The least distance between the places at which tasks can start in quoted text.
const SPACING: usize = 256;

#[derive(Clone, Copy)]
pub struct Framing {
    pub newline: u8,
    /// What separates the cells, if a record has cells that may be quoted.
    pub delimiter: Option<u8>,
}

impl Framing {
    pub const LINES: Self = Self { newline: b'\n', delimiter: None };

    /// Whether a quote after `before`, which is outside quotes, starts a quoted cell or doubles the quote that
    /// seemed to end one. Elsewhere it is an ordinary character, as in `5" nails`.
    #[inline]
    pub fn opens_quotes(self, before: &[u8], closed_at: Option<usize>) -> bool {
        let last = before.iter().rfind(|&&byte| byte != b' ' || self.delimiter == Some(b' '));
        last.is_none_or(|&byte| byte == self.newline || Some(byte) == self.delimiter)
            || closed_at == Some(before.len() - 1)
    }
}

/// A search for the ends of records in text that grows. It looks at each byte once.
#[derive(Default)]
pub struct Cuts {
    /// Where the first record starts.
    pub start: usize,
    /// Where the last whole record ends, or 0.
    pub end: usize,
    /// If there may be line ends inside quotes: the ends of some records, in order, at which tasks can start.
    pub safe_ends: Option<Vec<usize>>,
    /// Whether the input ends there.
    pub is_last: bool,
    searched: usize,
    is_in_quotes: bool,
    closed_at: Option<usize>,
}

impl Cuts {
    pub fn starting_at(start: usize) -> Self {
        Self { start, searched: start, ..Self::default() }
    }

    pub fn search(&mut self, text: &[u8], framing: Framing) {
        let (from, new) = (self.searched, &text[self.searched..]);
        self.searched = text.len();
        if !self.is_in_quotes && (framing.delimiter.is_none() || memchr(b'"', new).is_none()) {
            self.end = memrchr(framing.newline, new).map_or(self.end, |last| from + last + 1);
            return;
        }
        let safe_ends = self.safe_ends.get_or_insert_default();
        let mut next_safe_end = safe_ends.last().map_or(0, |last| last + SPACING);
        for place in Marks::new(new, [b'"', framing.newline]).map(|place| from + place) {
            match (text[place] == b'"', self.is_in_quotes) {
                (false, false) => {
                    self.end = place + 1;
                    if self.end >= next_safe_end {
                        safe_ends.push(self.end);
                        next_safe_end = self.end + SPACING;
                    }
                }
                (false, true) => {}
                (true, true) => (self.is_in_quotes, self.closed_at) = (false, Some(place - self.start)),
                (true, false) => {
                    self.is_in_quotes = framing.opens_quotes(&text[self.start..place], self.closed_at);
                }
            }
        }
    }
}
