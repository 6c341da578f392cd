//! How large the batches of files and slices are. Small ones stay in the caches and keep memory low. But some
//! work is done for each key and batch, so a table of many keys asks for larger ones.

use std::sync::atomic::{AtomicU64, Ordering};

/// Batches double for each doubling of the keys beyond this.
const KEYS_PER_SCALE: usize = 1 << 13;
const DOUBLINGS: usize = 4;
/// Rows that are read in place take no memory, so their batches are this much larger with few keys already.
const IN_PLACE_FACTOR: usize = 4;
const IN_PLACE_KEYS: usize = 1 << 8;

pub(crate) struct BatchScale {
    /// For each doubling, the first batch that asked for it.
    asked_in: [AtomicU64; DOUBLINGS],
    in_place_asked_in: AtomicU64,
    max_pending: u64,
    /// The batches of earlier runs.
    pub earlier: u64,
}

impl BatchScale {
    pub fn new(max_pending: usize) -> Self {
        Self {
            asked_in: [const { AtomicU64::new(u64::MAX) }; DOUBLINGS],
            in_place_asked_in: AtomicU64::new(u64::MAX),
            max_pending: max_pending as u64,
            earlier: 0,
        }
    }

    pub fn note_keys(&self, batch: u64, keys: usize) {
        let limits = (0..DOUBLINGS).map(|doubling| KEYS_PER_SCALE << doubling).zip(&self.asked_in);
        for (limit, asked_in) in limits.chain([(IN_PLACE_KEYS, &self.in_place_asked_in)]) {
            if keys > limit && asked_in.load(Ordering::Relaxed) > batch {
                asked_in.fetch_min(batch, Ordering::Relaxed);
            }
        }
    }

    /// The factor for a source that has given this many blocks. Only batches that are surely committed by then
    /// count, so the cuts are the same in every run.
    pub fn factor(&self, blocks: u64, is_in_place: bool) -> usize {
        let committed = self.earlier + blocks.saturating_sub(self.max_pending);
        let has_asked = |asked_in: &&AtomicU64| asked_in.load(Ordering::Relaxed) <= committed;
        let least = if is_in_place && has_asked(&&self.in_place_asked_in) { IN_PLACE_FACTOR } else { 1 };
        least.max(1 << self.asked_in.iter().filter(has_asked).count())
    }
}
