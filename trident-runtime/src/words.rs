//! Splitting text at white space, 64 bytes at a time.

use std::iter::FusedIterator;

use crate::hash::little_endian;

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
#[inline(always)]
fn spaces(text: &str) -> u64 {
    let bytes = text.as_bytes();
    let (ascii, other) = match bytes.len().checked_sub(16) {
        // Blocks that would pass the end overlap the one before instead, so the length causes no branch.
        Some(last) => [0, 16, 32, 48].into_iter().fold((0, 0), |(ascii, other), at: usize| {
            let at = at.min(last);
            let block = classify(*bytes[at..].first_chunk().expect("16 bytes are left"));
            (ascii | u64::from(block.0) << at, other | u64::from(block.1) << at)
        }),
        None => {
            let block = classify(little_endian(bytes).to_le_bytes());
            (block.0.into(), block.1.into())
        }
    };
    let past_end = u64::MAX.unbounded_shl(bytes.len().min(64) as u32);
    ascii | past_end | if other == 0 { 0 } else { other_spaces(text, other) }
}

/// The bits of white space that starts at one of the `candidates`.
fn other_spaces(text: &str, mut candidates: u64) -> u64 {
    let mut spaces = 0;
    while candidates != 0 {
        let at = candidates.trailing_zeros() as usize;
        if let Some(space) = text[at..].chars().next().filter(|found| found.is_whitespace()) {
            spaces |= ((1 << space.len_utf8()) - 1) << at;
        }
        candidates &= candidates - 1;
    }
    spaces
}

/// A bit for each byte that is ASCII white space, and one for each that may start other white space.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn classify(block: [u8; 16]) -> (u16, u16) {
    use safe_arch::{cmp_eq_mask_i8_m128i, m128i, min_u8_m128i, move_mask_i8_m128i, sub_i8_m128i};
    let between = |first: u8, last: u8| {
        let distance = sub_i8_m128i(block.into(), m128i::from([first; 16]));
        cmp_eq_mask_i8_m128i(min_u8_m128i(distance, m128i::from([last - first; 16])), distance)
    };
    let ascii = move_mask_i8_m128i(between(b' ', b' ') | between(b'\t', b'\r'));
    (ascii as u16, move_mask_i8_m128i(between(0xc2, 0xc2) | between(0xe1, 0xe3)) as u16)
}

#[cfg(not(target_arch = "x86_64"))]
use classify_portably as classify;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn classify_portably(block: [u8; 16]) -> (u16, u16) {
    let bits = |test: fn(u8) -> bool| {
        let flags = u128::from_le_bytes(block.map(|byte| test(byte).into()));
        // The product has the lowest bit of each of the eight bytes in its top byte.
        let gather = |eight: u64| (eight.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u16;
        gather(flags as u64) | gather((flags >> 64) as u64) << 8
    };
    (bits(|byte| matches!(byte, b' ' | b'\t'..=b'\r')), bits(|byte| matches!(byte, 0xc2 | 0xe1..=0xe3)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_processor_classifies_alike() {
        for first in 0..=u8::MAX {
            let block = std::array::from_fn(|index| first.wrapping_add(index as u8 * 7));
            assert_eq!(classify(block), classify_portably(block));
        }
    }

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
