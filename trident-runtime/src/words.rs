//! Splitting text at white space, 64 bytes at a time.

use std::iter::FusedIterator;

/// The words of `text`: the same as [`str::split_whitespace`], only faster.
///
/// ```
/// use trident::prelude::*;
///
/// let mut found = Vec::new();
/// trident! {
///     spout lines(line: String) = iter([" né\tici\u{a0}même "]);
///     lines.flat_map(word = words(line)).sink(&mut found);
/// }
/// .run()?;
/// assert_eq!(found, ["né", "ici", "même"]);
/// # Ok::<(), trident::Error>(())
/// ```
#[inline]
pub fn words(text: &str) -> Words<'_> {
    Words { window: "", rest: text, starts: 0, ends: 0 }
}

/// The iterator that [`words`] returns.
#[derive(Clone, Debug)]
pub struct Words<'a> {
    /// The text that the bits of `starts` and `ends` are offsets in.
    window: &'a str,
    /// What follows the words that are marked. It never starts inside a word.
    rest: &'a str,
    starts: u64,
    /// One for each bit of `starts`; where there is one too few, that word is left in `rest`.
    ends: u64,
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a str> {
        while self.ends == 0 {
            if self.rest.is_empty() {
                return None;
            }
            self.window = self.rest;
            let spaces = spaces(self.window);
            if spaces == 0 {
                let word;
                (word, self.rest) = split_long_word(self.window);
                return Some(word);
            }
            let after_space = spaces << 1 | 1;
            (self.starts, self.ends) = (!spaces & after_space, spaces & !after_space);
            self.rest = &self.window[self.window.ceil_char_boundary(64 - spaces.leading_zeros() as usize)..];
        }
        let word = &self.window[self.starts.trailing_zeros() as usize..self.ends.trailing_zeros() as usize];
        self.starts &= self.starts.wrapping_sub(1);
        self.ends &= self.ends - 1;
        Some(word)
    }
}

impl FusedIterator for Words<'_> {}

#[cold]
fn split_long_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()))
}

/// A bit for each of the first 64 bytes that is part of white space, or past the end.
#[inline]
fn spaces(text: &str) -> u64 {
    let bytes = text.as_bytes();
    let past_end = u64::MAX.unbounded_shl(bytes.len().min(64) as u32);
    let ascii = marks(bytes, |byte| (byte == b' ') | (byte.wrapping_sub(b'\t') <= b'\r' - b'\t'));
    let mut spaces = ascii | past_end;
    if !bytes[..bytes.len().min(64)].is_ascii() {
        // All other white space starts with one of these bytes.
        let mut candidates = marks(bytes, |byte| (byte == 0xc2) | (byte.wrapping_sub(0xe1) <= 2));
        while candidates != 0 {
            let at = candidates.trailing_zeros() as usize;
            if let Some(space) = text[at..].chars().next().filter(|found| found.is_whitespace()) {
                spaces |= ((1 << space.len_utf8()) - 1) << at;
            }
            candidates &= candidates - 1;
        }
    }
    spaces
}

/// A bit for each of the first 64 bytes that passes `test`. Written so that it compiles to vector code.
#[inline(always)]
fn marks(bytes: &[u8], test: impl Fn(u8) -> bool) -> u64 {
    let Some(last) = bytes.len().checked_sub(16) else {
        return bytes.iter().rev().fold(0, |bits, byte| bits << 1 | u64::from(test(*byte)));
    };
    // Blocks that would pass the end overlap the one before instead, so the length causes no branch.
    [0, 16, 32, 48].into_iter().fold(0, |bits, at: usize| {
        let at = at.min(last);
        let block: [u8; 16] = std::array::from_fn(|i| u8::from(test(bytes[at..at + 16][i])));
        let flags = u128::from_le_bytes(block);
        // The product has the lowest bit of each of the eight bytes in its top byte.
        let gather = |eight: u64| eight.wrapping_mul(0x0102_0408_1020_4080) >> 56;
        bits | (gather(flags as u64) | gather((flags >> 64) as u64) << 8) << at
    })
}

#[cfg(test)]
mod tests {
    use super::words;

    #[test]
    fn agrees_with_split_whitespace() {
        let spaces: Vec<char> = (char::MIN..=char::MAX).filter(|c| c.is_whitespace()).collect();
        let letters = ['a', 'a', 'a', 'b', '\0', '\u{1f}', 'é', '\u{a1}', '’', 'あ', '\u{1681}', '😀'];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let one_in = random.u32(1..60);
            let text: String = (0..random.usize(..160))
                .map(|_| match random.u32(..one_in) {
                    0 => spaces[random.usize(..spaces.len())],
                    _ => letters[random.usize(..letters.len())],
                })
                .collect();
            assert!(words(&text).eq(text.split_whitespace()), "{text:?}");
        }
    }
}
