//! What follows once the last stage has finished a batch.

use std::ops::RangeInclusive;

use super::{News, Schedule};

impl Schedule<'_> {
    /// The last batch that every stage has finished.
    #[cfg(feature = "cluster")]
    pub fn committed(&self) -> u64 {
        self.committed
    }

    pub(super) fn commit(&mut self) {
        let batch = self.pending.pop_front().expect("a running batch is pending");
        self.committed += 1;
        self.readers.commit(batch.input.as_deref().unwrap_or_default());
        self.keepers.iter().for_each(|keeper| keeper.commit());
        match &mut self.unstored {
            None => {
                self.acknowledge(batch.input);
                self.release_queries();
            }
            Some(unstored) if unstored.has_failed => {}
            Some(unstored) => {
                unstored.batches.push_back(batch.input);
                unstored.wakes_thread = true;
            }
        }
        self.cut();
        self.wake_readers();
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
                self.release_stage(self.shown() + 1, stage);
            }
        }
    }

    /// The batches that wait for the store.
    pub fn to_store(&self) -> RangeInclusive<u64> {
        self.shown() + 1..=self.committed
    }

    /// The first `count` of those are stored.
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
