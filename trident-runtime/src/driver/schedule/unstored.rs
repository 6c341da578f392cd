//! The schedule's side of a commit that ends on the store's thread.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::driver::run::Run;

/// For each batch that may be under way, this many may wait for the store, so that it can take many at once.
const WAITING_PER_PENDING: usize = 8;
const WAITING_BYTES: usize = 64 << 20;

/// The batches that wait for the store.
pub(crate) struct Unstored {
    /// For each, the readers whose blocks it holds, if it holds any.
    pub batches: VecDeque<Option<Vec<usize>>>,
    pub bytes: Arc<AtomicUsize>,
    /// Whether no more will be stored.
    pub has_failed: bool,
    pub wakes_thread: bool,
}

impl Unstored {
    /// `None` if a batch is committed as soon as the last stage has finished it.
    pub fn new(run: &Run) -> Option<Self> {
        #[cfg(feature = "checkpoint")]
        let bytes = run.ledger.as_ref().map(|ledger| ledger.backlog.clone()).unwrap_or_default();
        #[cfg(not(feature = "checkpoint"))]
        let bytes = Arc::default();
        run.commits_apart().then(|| Self {
            batches: VecDeque::new(),
            bytes,
            has_failed: false,
            wakes_thread: false,
        })
    }

    pub fn has_room(&self, max_pending: usize) -> bool {
        self.batches.is_empty()
            || self.batches.len() < max_pending.saturating_mul(WAITING_PER_PENDING)
                && self.bytes.load(Ordering::Relaxed) < WAITING_BYTES
    }
}
