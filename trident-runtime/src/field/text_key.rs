//! Text as a key. Up to 15 bytes are packed into two integers, which hash and compare without a branch.

use std::hash::Hasher;

use super::{KeyKind, Text};
use crate::hash::{Mixer, little_endian};

const LONGEST_PACKED: usize = 15;
/// The top byte of `high`: a short key has its length there.
const LONG: u64 = 0xff << 56;

/// A short key: its bytes, zeros, then its length in the last byte. A long key: its offset in the table's
/// texts, then its length with [`LONG`].
#[derive(Clone, Copy)]
#[repr(align(8))]
pub struct Packed([u8; 16]);

impl Packed {
    #[inline(always)]
    fn new(low: u64, high: u64) -> Self {
        Self((u128::from(high) << 64 | u128::from(low)).to_le_bytes())
    }

    #[inline(always)]
    fn halves(&self) -> (u64, u64) {
        let whole = u128::from_le_bytes(self.0);
        (whole as u64, (whole >> 64) as u64)
    }

    #[inline(always)]
    fn long<'a>(&self, texts: &'a str) -> Option<&'a str> {
        let (offset, high) = self.halves();
        (high >= LONG).then(|| &texts[offset as usize..][..(high & !LONG) as usize])
    }
}

/// The halves of [`Packed`]. A long key has its text in `long`, which is otherwise empty.
#[derive(Clone, Copy)]
pub struct TextProbe<'a> {
    low: u64,
    high: u64,
    long: &'a str,
}

impl<'a> TextProbe<'a> {
    #[inline(always)]
    fn long(text: &'a str) -> Self {
        Self { low: 0, high: LONG | text.len() as u64, long: text }
    }
}

/// For each length, ones in that many low bytes.
static MASKS: [u128; 16] = {
    let mut masks = [0; 16];
    let mut len = 0;
    while len < 16 {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

// Out of line, so that the loop for short keys stays small and keeps its values in registers.

#[cold]
fn hash_long(text: &str, mut mixer: Mixer) -> Mixer {
    mixer.write(text.as_bytes());
    mixer
}

fn matches_long(text: &str, stored: &Packed, texts: &str) -> bool {
    stored.long(texts) == Some(text)
}

impl KeyKind for Text {
    type Stored = Packed;
    type Probe<'a> = TextProbe<'a>;

    #[inline(always)]
    fn probe<'a>(text: Self::View<'a>, near: &[u8]) -> TextProbe<'a> {
        if text.len() > LONGEST_PACKED {
            return TextProbe::long(text);
        }
        // If the text lies inside `near`, 16 bytes can be read there whatever its length, which saves the
        // branch on the length: in natural text the processor guesses that one wrong every other word.
        let offset = text.as_ptr().addr().wrapping_sub(near.as_ptr().addr());
        let window = near.get(offset..offset.wrapping_add(16)).and_then(<[u8]>::as_array);
        let (low, high) = match window {
            Some(window) => {
                let ((low, high), masks) = (Packed(*window).halves(), MASKS[text.len()]);
                (low & masks as u64, high & (masks >> 64) as u64)
            }
            None => Packed(little_endian(text.as_bytes()).to_le_bytes()).halves(),
        };
        // Clearing the top byte, which is clear already, shows the compiler that this key is short.
        TextProbe { low, high: high & !LONG | (text.len() as u64) << 56, long: "" }
    }

    #[inline(always)]
    fn hash(probe: TextProbe<'_>, mixer: &mut Mixer) {
        if probe.high < LONG {
            mixer.pair(probe.low, probe.high);
        } else {
            *mixer = hash_long(probe.long, *mixer);
        }
    }

    #[inline(always)]
    fn is_short(probe: TextProbe<'_>) -> bool {
        probe.high < LONG
    }

    #[inline(always)]
    fn matches<const SHORT: bool>(probe: TextProbe<'_>, stored: &Packed, texts: &str) -> bool {
        if SHORT || probe.high < LONG {
            stored.halves() == (probe.low, probe.high)
        } else {
            matches_long(probe.long, stored, texts)
        }
    }

    #[inline(always)]
    fn store(probe: TextProbe<'_>, texts: &mut String) -> Packed {
        if probe.high < LONG {
            return Packed::new(probe.low, probe.high);
        }
        std::hint::cold_path();
        let offset = texts.len() as u64;
        texts.push_str(probe.long);
        Packed::new(offset, probe.high)
    }

    #[inline(always)]
    fn reload<'a>(stored: &'a Packed, texts: &'a str) -> TextProbe<'a> {
        let (low, high) = stored.halves();
        stored.long(texts).map_or(TextProbe { low, high, long: "" }, TextProbe::long)
    }

    #[inline(always)]
    fn reload_short(stored: &Packed) -> Option<TextProbe<'_>> {
        let (low, high) = stored.halves();
        (high < LONG).then_some(TextProbe { low, high, long: "" })
    }

    #[inline]
    fn view<'a>(stored: &'a Packed, texts: &'a str) -> Self::View<'a> {
        stored.long(texts).unwrap_or_else(|| {
            str::from_utf8(&stored.0[..usize::from(stored.0[15])])
                .expect("a key is packed from a whole `str`")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_of_any_length_matches_itself_alone_wherever_it_was_read_from() {
        let buffer = "\0\0añb\0cdefghijklmnopqrstuvwxyz0123456789";
        let keys: Vec<&str> = (0..=buffer.len()).filter_map(|end| buffer.get(..end)).collect();
        let mut texts = String::new();
        let stored: Vec<_> = keys.iter().map(|key| Text::store(Text::probe(key, &[]), &mut texts)).collect();
        for (key, own) in keys.iter().zip(&stored) {
            assert_eq!(Text::view(own, &texts), *key);
            let probe = Text::probe(key, buffer.as_bytes());
            assert!(Text::matches::<false>(probe, own, &texts));
            assert_eq!(stored.iter().filter(|other| Text::matches::<false>(probe, other, &texts)).count(), 1);
        }
    }
}
