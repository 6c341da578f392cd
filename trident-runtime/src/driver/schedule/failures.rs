//! Which failure is reported, and what still runs after it.

use super::{Job, News, Schedule};
use crate::fault::Fault;

/// A round, a stage and a rank: a job's place in the order of all.
pub(crate) type Position = (u64, usize, usize);

impl Job {
    pub(super) fn position(&self) -> Position {
        (self.round.number, self.stage, self.rank)
    }
}

pub(crate) struct Failure {
    pub fault: Fault,
    pub batch: Option<u64>,
}

impl Failure {
    pub fn outside_batches(fault: Fault) -> Self {
        Self { fault, batch: None }
    }
}

impl Schedule<'_> {
    /// Something failed after which nothing more may be stored, or start.
    pub fn abort(&mut self, failure: Failure) {
        if let Some(unstored) = &mut self.unstored {
            unstored.batches.clear();
            unstored.has_failed = true;
        }
        self.has_ended = true;
        self.fail((0, 0, 0), failure);
    }

    /// Another process has ended the run. A follower that has failed itself knows more than it is told.
    #[cfg(feature = "cluster")]
    pub fn end(&mut self, failure: Option<Failure>) {
        self.has_ended = true;
        let own = self.take_failure();
        let failure = if self.seat.leads() { failure.or(own) } else { own.or(failure) };
        failure.into_iter().for_each(|failure| self.abort(failure));
    }

    /// A spout has failed. What it gave before still commits.
    pub fn fail_reading(&mut self, fault: Fault) {
        let next = self.close_batch();
        self.fail((next.number, 0, 0), Failure { fault, batch: Some(next.batch) });
    }

    /// Something failed that belongs to no batch. The batches under way still commit.
    pub fn fail_outside_batches(&mut self, fault: Fault) {
        let next = self.close_batch();
        self.fail((next.number, usize::MAX, 0), Failure::outside_batches(fault));
    }

    pub fn fail(&mut self, at: Position, failure: Failure) {
        if self.failure.as_ref().is_none_or(|(earlier, _)| at < *earlier) {
            self.failure = Some((at, failure));
            self.news.extend((!self.seat.leads() && !self.has_ended).then_some(News::Failed));
            // Jobs that sort before the failed one still run: they may fail too, and come first.
            self.ready.retain(|job| job.position() < at);
        }
        self.wake_readers();
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub(super) fn is_doomed(&self, round: u64) -> bool {
        self.failure.as_ref().is_some_and(|((failed, ..), _)| round >= *failed)
    }

    #[cfg(feature = "cluster")]
    pub fn failure(&self) -> Option<&(Position, Failure)> {
        self.failure.as_ref()
    }

    pub fn take_failure(&mut self) -> Option<Failure> {
        self.failure.take().map(|(_, failure)| failure)
    }
}
