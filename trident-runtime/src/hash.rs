//! One hash function with two uses: fixed constants route a key to its task, and secret ones place it in a
//! table. `docs/guarantees.md` specifies the routing hash, which must never change.

use std::hash::{BuildHasher, Hasher, RandomState};
use std::sync::LazyLock;

use crate::field::KeyKind;

/// Keys are routed in this many groups, so that stored state can be shared out anew when hints change.
const KEY_GROUPS: u64 = 4096;

/// 2^64 divided by the golden ratio: neighbouring integers land far apart.
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// Folds words into a hash, by one multiplication each.
#[derive(Clone, Copy)]
pub struct Mixer {
    state: u64,
    salt: u64,
}

/// The first 128 bits of the fraction of pi.
const ROUTING: Mixer = Mixer { state: 0x243f_6a88_85a3_08d3, salt: 0x1319_8a2e_0370_7344 };

#[inline(always)]
fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    (product >> 64) as u64 ^ product as u64
}

impl Mixer {
    /// The mixer of this process's tables, which input cannot be made to collide in.
    pub(crate) fn secret() -> Self {
        static SECRET: LazyLock<Mixer> = LazyLock::new(|| {
            let random = RandomState::new();
            Mixer { state: random.hash_one(0), salt: random.hash_one(1) }
        });
        *SECRET
    }

    #[inline(always)]
    pub(crate) fn word(&mut self, word: u64) {
        self.state = fold(self.state ^ word, GOLDEN);
    }

    #[inline(always)]
    pub(crate) fn pair(&mut self, low: u64, high: u64) {
        self.state = fold(self.state ^ low, self.salt ^ high);
    }

    #[inline(always)]
    pub(crate) fn hash<K: KeyKind>(mut self, key: K::Probe<'_>) -> u64 {
        K::hash(key, &mut self);
        self.state
    }
}

/// The task, out of `tasks`, that owns `key`. The empty key belongs to task 0.
#[inline(always)]
pub(crate) fn owner<K: KeyKind>(key: K::Probe<'_>, tasks: usize) -> usize {
    if K::UNIT.is_some() {
        return 0;
    }
    let group = fold(ROUTING.hash::<K>(key), GOLDEN) >> (64 - KEY_GROUPS.ilog2());
    (group * tasks as u64 / KEY_GROUPS) as usize
}

/// Up to 15 bytes as an integer, by two reads that may overlap.
#[inline(always)]
pub(crate) fn little_endian(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let high = u64::from_le_bytes(*last) >> 8 >> (8 * (15 - len));
        u128::from(u64::from_le_bytes(*first)) | u128::from(high) << 64
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4)))
            .into()
    } else {
        bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte)).into()
    }
}

/// Integers of every width count as 64 bits, so that the hash is the same on every platform.
macro_rules! write_as_word {
    ($($method:ident($type:ty)),*) => {$(
        #[inline(always)]
        fn $method(&mut self, value: $type) {
            self.word(value as u64);
        }
    )*};
}

impl Hasher for Mixer {
    write_as_word!(write_u8(u8), write_u16(u16), write_u32(u32), write_u64(u64), write_usize(usize));
    write_as_word!(write_i8(i8), write_i16(i16), write_i32(i32), write_i64(i64), write_isize(isize));

    #[inline]
    fn write_u128(&mut self, value: u128) {
        self.pair(value as u64, (value >> 64) as u64);
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (blocks, rest) = bytes.as_chunks();
        for block in blocks {
            self.write_u128(u128::from_le_bytes(*block));
        }
        self.write_u128(little_endian(rest) | (rest.len() as u128) << 120);
    }

    fn finish(&self) -> u64 {
        self.state
    }
}
