//! How large the batches of files and slices are. Small ones stay in the caches and keep memory low. But some
//! work is done for each key and batch, so a table of many keys asks for larger ones.

use std::sync::atomic::{AtomicU64, Ordering};

/// Batches double for each doubling of the keys beyond this.
const KEYS_PER_SCALE: usize = 1 << 13;
const DOUBLINGS: usize = 4;

pub(crate) struct BatchScale {
    /// For each doubling, the first batch that asked for it.
    asked_in: [AtomicU64; DOUBLINGS],
    max_pending: u64,
    /// The batches of earlier runs.
    pub earlier: u64,
}

impl BatchScale {
    pub fn new(max_pending: usize) -> Self {
        Self {
            asked_in: [const { AtomicU64::new(u64::MAX) }; DOUBLINGS],
            max_pending: max_pending as u64,
            earlier: 0,
        }
    }

    pub fn note_keys(&self, batch: u64, keys: usize) {
        for (doubling, asked_in) in self.asked_in.iter().enumerate() {
            if keys > KEYS_PER_SCALE << doubling && asked_in.load(Ordering::Relaxed) > batch {
                asked_in.fetch_min(batch, Ordering::Relaxed);
            }
        }
    }

    /// The factor for a source that has given this many blocks. Only batches that are surely committed by then
    /// count, so the cuts are the same in every run.
    pub fn factor(&self, blocks: u64) -> usize {
        let committed = self.earlier + blocks.saturating_sub(self.max_pending);
        1 << self.asked_in.iter().filter(|asked_in| asked_in.load(Ordering::Relaxed) <= committed).count()
    }
}
