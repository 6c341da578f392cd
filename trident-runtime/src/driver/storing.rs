//! The end of a batch's commit under a checkpoint. It runs on a thread of its own, beside the next batches.
//!
//! 1. All batches that every stage has finished are stored in one transaction.
//! 2. State handles show them.
//! 3. Exactly-once sinks get their rows.
//! 4. Spouts get their acks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::control::Run;
use super::part::Publisher;
use crate::checkpoint::ledger::Ledger;
use crate::fault::{Flow, contain};
use crate::sink::Courier;

/// For each batch that may be under way, this many may wait for the store, so that it can take many at once.
const WAITING_PER_PENDING: usize = 8;
const WAITING_BYTES: usize = 64 << 20;

/// The schedule's side: the batches that wait for the store.
pub(crate) struct Unstored {
    /// For each, the readers whose blocks it holds.
    pub batches: VecDeque<Vec<usize>>,
    pub bytes: Arc<AtomicUsize>,
    /// Whether no more will be stored.
    pub has_failed: bool,
    pub wakes_thread: bool,
}

impl Unstored {
    pub fn new(ledger: &Ledger) -> Self {
        Self {
            batches: VecDeque::new(),
            bytes: ledger.backlog.clone(),
            has_failed: false,
            wakes_thread: false,
        }
    }

    pub fn has_room(&self, max_pending: usize) -> bool {
        self.batches.is_empty()
            || self.batches.len() < max_pending.saturating_mul(WAITING_PER_PENDING)
                && self.bytes.load(Ordering::Relaxed) < WAITING_BYTES
    }
}

/// The thread's side.
pub(crate) struct Storing<'r, 'a> {
    pub ledger: &'r Ledger,
    pub run: &'r Run,
    pub publishers: Vec<Publisher<'a>>,
    pub couriers: Vec<Box<dyn Courier + 'a>>,
}

impl Storing<'_, '_> {
    /// The last step of recovery: the sinks get what the last run has left for them.
    pub fn start(&mut self) -> Flow {
        self.ledger.contain(|| self.ledger.start(self.run))?;
        self.deliver()
    }

    pub fn store(&mut self, batches: std::ops::RangeInclusive<u64>) -> Flow {
        self.ledger.contain(|| self.ledger.commit(*batches.end(), self.run))?;
        contain(
            || Ok(batches.for_each(|batch| self.publishers.iter_mut().for_each(|publish| publish(batch)))),
        )
    }

    pub fn deliver(&mut self) -> Flow {
        contain(|| self.couriers.iter_mut().try_for_each(|courier| courier.deliver(self.ledger, self.run)))
    }

    pub fn finish(&mut self) -> Flow {
        self.ledger.contain(|| self.ledger.finish(self.run))
    }
}
