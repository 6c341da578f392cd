//! What follows once the last stage has finished a round.

#[cfg(feature = "checkpoint")]
use std::ops::RangeInclusive;

#[cfg(feature = "checkpoint")]
use super::News;
use super::{PENDING, Pending, Schedule};

impl Schedule<'_> {
    /// The last batch that every stage has finished.
    #[cfg(feature = "cluster")]
    pub fn committed(&self) -> u64 {
        self.committed
    }

    pub(super) fn end_round(&mut self) {
        let Pending { round, input, .. } = self.pending.pop_front().expect(PENDING);
        self.finished += 1;
        self.keepers.iter().for_each(|keeper| keeper.end());
        match (&mut self.open_input, input) {
            (Some(earlier), input) => earlier.extend(input.into_iter().flatten()),
            (none, input) => *none = input,
        }
        if round.closes {
            self.commit();
        }
        self.cut();
        self.wake_readers();
    }

    fn commit(&mut self) {
        self.committed += 1;
        let input = self.open_input.take();
        match &mut self.unstored {
            None => {
                self.acknowledge(input);
                self.release_queries();
            }
            Some(unstored) if unstored.has_failed => {}
            Some(unstored) => {
                unstored.batches.push_back(input);
                unstored.wakes_thread = true;
            }
        }
    }

    fn acknowledge(&mut self, input: Option<Vec<usize>>) {
        self.input_batches += u64::from(input.is_some());
        self.readers.acknowledge(&input.unwrap_or_default());
    }

    /// The last batch that state handles show.
    pub fn shown(&self) -> u64 {
        self.committed - self.unstored_batches()
    }

    /// Handles show more batches than before.
    fn release_queries(&mut self) {
        for stage in 0..self.stages.len() {
            if self.stages[stage].shape.awaits_commit {
                self.release_stage(self.finished + 1, stage);
            }
        }
    }

    /// The batches that wait for the store.
    #[cfg(feature = "checkpoint")]
    pub fn to_store(&self) -> RangeInclusive<u64> {
        self.shown() + 1..=self.committed
    }

    /// The first `count` of those are stored.
    #[cfg(feature = "checkpoint")]
    pub fn stored(&mut self, count: usize) {
        let stored: Vec<_> = self
            .unstored
            .iter_mut()
            .flat_map(|unstored| unstored.batches.drain(..count.min(unstored.batches.len())))
            .collect();
        stored.into_iter().for_each(|input| self.acknowledge(input));
        self.news.extend((self.is_clustered() && self.seat.leads()).then_some(News::Shown(count)));
        self.release_queries();
        self.cut();
        self.wake_readers();
    }
}
