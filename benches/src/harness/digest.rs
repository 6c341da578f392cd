//! A fingerprint of an answer, so that answers can be compared without keeping or sorting them.

use std::fmt;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// Depends on every row and on how often it occurs, but not on the order of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Digest {
    rows: u64,
    hash_sum: u64,
}

impl Digest {
    pub fn of(rows: impl IntoIterator<Item: Hash>) -> Self {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        rows.into_iter().fold(Self::default(), |digest, row| Self {
            rows: digest.rows + 1,
            hash_sum: digest.hash_sum.wrapping_add(hasher.hash_one(row)),
        })
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows with digest {:016x}", self.rows, self.hash_sum)
    }
}
