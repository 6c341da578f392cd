//! The end of a batch's commit under a checkpoint or in a cluster. It runs on a thread of its own, beside the next batches.
//!
//! 1. All batches that every stage has finished are stored in one transaction.
//! 2. State handles show them.
//! 3. Exactly-once sinks get their rows.
//! 4. Spouts get their acks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::part::Publisher;
use super::run::Run;
use crate::checkpoint::ledger::Ledger;
use crate::fault::{Flow, contain};
use crate::sink::Courier;

/// For each batch that may be under way, this many may wait for the store, so that it can take many at once.
const WAITING_PER_PENDING: usize = 8;
const WAITING_BYTES: usize = 64 << 20;

/// The schedule's side: the batches that wait for the store.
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
        let bytes = run.ledger.as_ref().map(|ledger| ledger.backlog.clone()).unwrap_or_default();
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

/// The thread's side.
pub(crate) struct Storing<'r, 'a> {
    pub run: &'r Run,
    pub publishers: Vec<Publisher<'a>>,
    pub couriers: Vec<Box<dyn Courier + 'a>>,
}

impl Storing<'_, '_> {
    fn with_ledger(&self, work: impl FnOnce(&Ledger) -> Flow) -> Flow {
        self.run.ledger.as_ref().map_or(Ok(()), |ledger| ledger.contain(|| work(ledger)))
    }

    /// The last step of recovery: the sinks get what the last run has left for them.
    pub fn start(&mut self) -> Flow {
        self.with_ledger(|ledger| ledger.start(self.run))?;
        self.deliver()
    }

    pub fn store(&mut self, batches: std::ops::RangeInclusive<u64>) -> Flow {
        self.with_ledger(|ledger| ledger.commit(*batches.end(), self.run))?;
        contain(
            || Ok(batches.for_each(|batch| self.publishers.iter_mut().for_each(|publish| publish(batch)))),
        )
    }

    pub fn deliver(&mut self) -> Flow {
        let Some(ledger) = &self.run.ledger else { return Ok(()) };
        contain(|| self.couriers.iter_mut().try_for_each(|courier| courier.deliver(ledger, self.run)))
    }

    pub fn finish(&mut self) -> Flow {
        self.with_ledger(|ledger| ledger.finish(self.run))
    }
}
