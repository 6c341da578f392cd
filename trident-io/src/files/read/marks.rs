//! Finds separators 64 bytes at a time, which beats a search for each when they are close together.

/// The places of `N` chosen bytes, in order.
pub struct Marks<'a, const N: usize> {
    bytes: &'a [u8],
    wanted: [Wanted; N],
    /// Where the 64 bytes that `found` stands for begin.
    base: usize,
    /// A bit for each place there that has not been given yet.
    found: u64,
}

impl<'a, const N: usize> Marks<'a, N> {
    /// None of `wanted` may be zero.
    #[inline(always)]
    pub fn new(bytes: &'a [u8], wanted: [u8; N]) -> Self {
        let mut marks = Self { bytes, wanted: wanted.map(Wanted::new), base: 0, found: 0 };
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

/// A byte to look for, once for each of the bytes that are compared at a time.
#[derive(Clone, Copy)]
pub struct Wanted(Sixteen);

#[cfg(target_arch = "x86_64")]
type Sixteen = safe_arch::m128i;
#[cfg(not(target_arch = "x86_64"))]
type Sixteen = [u8; 16];

impl Wanted {
    #[inline(always)]
    pub fn new(byte: u8) -> Self {
        Self(Sixteen::from([byte; 16]))
    }
}

/// A bit for each of the bytes that is one of `wanted`.
#[inline(always)]
pub fn places_of<const N: usize>(chunk: &[u8; 64], wanted: [Wanted; N]) -> u64 {
    let mut found = 0;
    for (index, &part) in chunk.as_chunks().0.iter().enumerate() {
        found |= u64::from(hits(part, wanted.map(|it| it.0))) << (16 * index);
    }
    found
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn hits<const N: usize>(part: [u8; 16], wanted: [Sixteen; N]) -> u16 {
    use safe_arch::{cmp_eq_mask_i8_m128i, move_mask_i8_m128i, zeroed_m128i};
    let hits = wanted.iter().fold(zeroed_m128i(), |hits, &it| hits | cmp_eq_mask_i8_m128i(part.into(), it));
    move_mask_i8_m128i(hits) as u16
}

#[cfg(not(target_arch = "x86_64"))]
use hits_portably as hits;

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn hits_portably<const N: usize>(part: [u8; 16], wanted: [[u8; 16]; N]) -> u16 {
    let is_hit = |at: usize| wanted.iter().fold(false, |is_hit, it| is_hit | (it[at] == part[at]));
    let flags = u128::from_le_bytes(std::array::from_fn(|at| is_hit(at).into()));
    // The product has the lowest bit of each of the eight bytes in its top byte.
    let gather = |eight: u64| (eight.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u16;
    gather(flags as u64) | gather((flags >> 64) as u64) << 8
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_processor_finds_every_pattern() {
        for pattern in 0..=u16::MAX {
            let part = std::array::from_fn(|at| [b"-\xac", b",\n"][usize::from(pattern >> at & 1)][at % 2]);
            assert_eq!(hits(part, b",\n".map(|byte| Wanted::new(byte).0)), pattern);
            assert_eq!(hits_portably(part, b",\n".map(|byte| [byte; 16])), pattern);
        }
    }
}
