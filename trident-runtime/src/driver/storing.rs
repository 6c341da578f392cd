//! The end of a batch's commit under a checkpoint or in a cluster. It runs on a thread of its own, beside the next batches.
//!
//! 1. All batches that every stage has finished are stored in one transaction.
//! 2. State handles show them.
//! 3. Exactly-once sinks get their rows.
//! 4. Spouts get their acks.

use super::part::Publisher;
use super::run::Run;
use crate::checkpoint::ledger::Ledger;
use crate::fault::{Flow, contain};
use crate::sink::Courier;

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
