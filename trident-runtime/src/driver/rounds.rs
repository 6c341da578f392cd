//! How large batches are, and the rounds in which they pass through the stages.
//!
//! Rows are quickest in small blocks, which stay in the caches. But some work is done for each key and batch, which
//! asks for large batches. So a batch of files or slices takes several *rounds*, each with one small block of each
//! spout partition. Rows flow in every round. Accumulators are sent, states hand over their changes, and sinks get
//! their rows only in the round that *closes* the batch.
//!
//! Where that cannot be done, every batch is one round with the same number, and its blocks grow instead.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// One pass through the stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Round {
    /// Counted through all batches.
    pub number: u64,
    pub batch: u64,
    /// The number of the batch's first round.
    pub first: u64,
    pub closes: bool,
}

impl Round {
    /// A whole batch, in a run whose batches all are.
    pub fn whole(batch: u64) -> Self {
        Self { number: batch, batch, first: batch, closes: true }
    }

    pub fn opens(self) -> bool {
        self.number == self.first
    }

    /// The round after this one. It closes its batch if that has had `rounds` with it.
    pub fn next(self, rounds: usize) -> Self {
        let number = self.number + 1;
        let (batch, first) = if self.closes { (self.batch + 1, number) } else { (self.batch, self.first) };
        Self { number, batch, first, closes: number - first + 1 >= rounds as u64 }
    }
}

/// The rounds of the smallest batch.
const FEWEST_ROUNDS: usize = 8;
/// A batch doubles for each doubling of a task's keys beyond this, up to `MOST_DOUBLINGS` times.
const FEW_KEYS: usize = 1 << 8;
const MOST_DOUBLINGS: usize = 4;
/// Larger blocks take memory, so they wait for this many more doublings of the keys.
const RELUCTANCE: usize = 5;

/// The size of batches, which follows the number of keys.
pub(crate) struct BatchScale {
    /// For each doubling of the keys, the first round that had it.
    reached_in: [AtomicU64; MOST_DOUBLINGS + RELUCTANCE],
    has_rounds: AtomicBool,
    max_pending: u64,
    /// The batches of earlier runs.
    pub earlier: u64,
}

impl BatchScale {
    pub fn new(max_pending: usize, earlier: u64) -> Self {
        let reached_in = [const { AtomicU64::new(u64::MAX) }; _];
        Self { reached_in, has_rounds: AtomicBool::new(false), max_pending: max_pending as u64, earlier }
    }

    /// Called before the first round.
    pub fn allow_rounds(&self) {
        self.has_rounds.store(true, Relaxed);
    }

    pub fn note_keys(&self, round: Round, keys: usize) {
        for (doubling, reached_in) in self.reached_in.iter().enumerate() {
            if keys > FEW_KEYS << doubling && reached_in.load(Relaxed) > round.number {
                reached_in.fetch_min(round.number, Relaxed);
            }
        }
    }

    /// Only rounds that are surely over when the one after `previous` begins count, so the cuts are the same in
    /// every run.
    fn doublings(&self, previous: u64) -> usize {
        let over = previous.saturating_sub(self.max_pending);
        self.reached_in.iter().filter(|reached_in| reached_in.load(Relaxed) <= over).count()
    }

    /// How many rounds a batch is to have, as seen after the round `previous`.
    pub fn rounds(&self, previous: Round) -> usize {
        match self.has_rounds.load(Relaxed) {
            true => FEWEST_ROUNDS << self.doublings(previous.number).min(MOST_DOUBLINGS),
            false => 1,
        }
    }

    /// The size of the next block of a source that has given `blocks`, if that of the smallest batch is `usual`.
    pub fn block(&self, usual: usize, blocks: u64) -> usize {
        match self.has_rounds.load(Relaxed) {
            true => usual.div_ceil(FEWEST_ROUNDS),
            false => usual << self.doublings(self.earlier + blocks).saturating_sub(RELUCTANCE),
        }
    }
}
