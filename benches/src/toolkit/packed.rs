//! Short text as integers, which hash and compare without a loop or a pointer to follow.

use std::hash::{Hash, Hasher};
use std::num::NonZeroU64;

/// Up to [`Packed::MAX_LEN`] bytes of text, little-endian and padded with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packed {
    low: u64,
    /// The top byte is the length plus one. Never being zero leaves room for an enum's tag.
    high: NonZeroU64,
}

impl Packed {
    pub const MAX_LEN: usize = 15;

    /// Packs `text`, unless it is too long.
    #[inline]
    pub fn new(text: &[u8]) -> Option<Self> {
        let len = text.len();
        // Two overlapping loads cover every length from 8 to 15.
        let (low, high) = match (text.first_chunk(), text.last_chunk()) {
            _ if len > Self::MAX_LEN => return None,
            (Some(&first), Some(&last)) => {
                let rest = u64::from_le_bytes(last) >> 8 >> (8 * (Self::MAX_LEN - len));
                (u64::from_le_bytes(first), rest)
            }
            _ => (text.iter().rfold(0, |low, &byte| low << 8 | u64::from(byte)), 0),
        };
        Some(Self::from_halves(low, high, len))
    }

    /// Packs the first `len` bytes, at most [`Self::MAX_LEN`], without branching on the length.
    #[inline]
    pub fn from_prefix(bytes: &[u8; 16], len: usize) -> Self {
        const MASKS: [u128; 16] = {
            let mut masks = [0; 16];
            let mut len = 0;
            while len < masks.len() {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        let text = u128::from_le_bytes(*bytes) & MASKS[len];
        Self::from_halves(text as u64, (text >> 64) as u64, len)
    }

    #[inline]
    fn from_halves(low: u64, high: u64, len: usize) -> Self {
        let high = NonZeroU64::new(high | (len as u64 + 1) << 56).expect("the top byte is set");
        Self { low, high }
    }

    #[inline]
    fn bits(self) -> u128 {
        u128::from(self.high.get()) << 64 | u128::from(self.low)
    }

    /// Panics if the text was not UTF-8.
    pub fn unpack(self) -> String {
        let bytes = self.bits().to_le_bytes();
        let len = usize::from(bytes[Self::MAX_LEN]) - 1;
        String::from_utf8(bytes[..len].to_vec()).expect("the text is UTF-8")
    }
}

impl Hash for Packed {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u128(self.bits());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_packs_the_same_both_ways_and_unpacks() {
        let text = b"0123456789abcdef";
        for len in 0..=Packed::MAX_LEN {
            let packed = Packed::from_prefix(text, len);
            assert_eq!(Packed::new(&text[..len]), Some(packed));
            assert_eq!(packed.unpack().as_bytes(), &text[..len]);
        }
        assert_eq!(Packed::new(text), None);
    }
}
