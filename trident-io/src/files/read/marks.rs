//! Finds separators 64 bytes at a time, which beats a search for each when they are close together.

use wide::u8x16;

/// The places of `N` chosen bytes, in order.
pub struct Marks<'a, const N: usize> {
    bytes: &'a [u8],
    wanted: [u8x16; N],
    /// Where the 64 bytes that `found` stands for begin.
    base: usize,
    /// A bit for each place there that has not been given yet.
    found: u64,
}

impl<'a, const N: usize> Marks<'a, N> {
    /// None of `wanted` may be zero.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], wanted: [u8; N]) -> Self {
        let mut marks = Self { bytes, wanted: wanted.map(u8x16::splat), base: 0, found: 0 };
        marks.go_to(0);
        marks
    }

    /// Goes on from `place`.
    #[inline(always)]
    fn go_to(&mut self, place: usize) {
        let rest = self.bytes.get(place..).unwrap_or_default();
        self.base = place;
        self.found = match rest.first_chunk() {
            Some(chunk) => places_of(chunk, self.wanted),
            None => places_of(&padded(rest), self.wanted),
        };
    }
}

/// A bit for each of the bytes that is one of `wanted`.
#[inline(always)]
pub fn places_of<const N: usize>(chunk: &[u8; 64], wanted: [u8x16; N]) -> u64 {
    let mut found = 0;
    for (index, &part) in chunk.as_chunks().0.iter().enumerate() {
        let part = u8x16::from_array(part);
        let hits = wanted.iter().fold(u8x16::ZERO, |hits, &byte| hits | part.simd_eq(byte));
        found |= u64::from(hits.to_bitmask()) << (16 * index);
    }
    found
}

#[cold]
fn padded(rest: &[u8]) -> [u8; 64] {
    let mut chunk = [0; 64];
    chunk[..rest.len()].copy_from_slice(rest);
    chunk
}

impl<const N: usize> Iterator for Marks<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.found == 0 {
            if self.base + 64 >= self.bytes.len() {
                return None;
            }
            self.go_to(self.base + 64);
        }
        let place = self.base + self.found.trailing_zeros() as usize;
        self.found &= self.found - 1;
        Some(place)
    }
}
