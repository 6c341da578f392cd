//! Engine-neutral parts that several workloads use.

pub mod packed;
pub mod random;
pub mod share;
pub mod threads;

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;

/// A hash that all workers agree on, to choose a key's owner.
pub fn routing_hash(key: impl Hash) -> u64 {
    foldhash::fast::FixedState::default().hash_one(key)
}

/// Which of `parts` parts owns `hash`, without a division.
#[inline]
pub fn part_of(hash: u64, parts: usize) -> usize {
    ((u128::from(hash) * parts as u128) >> 64) as usize
}

/// Adds each value to its key's sum.
#[inline]
pub fn add_all<K: Hash + Eq>(sums: &mut HashMap<K, u64>, rows: impl IntoIterator<Item = (K, u64)>) {
    for (key, value) in rows {
        *sums.entry(key).or_default() += value;
    }
}

/// Updates the entry for `key`, and copies the text only if it is new.
#[inline]
pub fn update_borrowed(table: &mut HashMap<String, u64>, key: &str, update: impl FnOnce(&mut u64)) {
    match table.get_mut(key) {
        Some(state) => update(state),
        None => update(table.entry(key.to_owned()).or_default()),
    }
}
