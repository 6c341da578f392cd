//! When a batch begins: because spouts have blocks, because the input ends, or because time calls for one.

use std::time::Duration;

use super::{Batch, News, Progress, Schedule, StageState, Tie};
use crate::driver::keeper::Silence;
use crate::time::Nanos;

/// The beginning of a batch.
#[derive(Clone)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Cut {
    pub batch: u64,
    now: Nanos,
    /// The readers whose blocks it holds.
    pub readers: Vec<usize>,
    silences: Vec<Silence>,
    /// For each stage, whether it is active and whether it is ending.
    stages: Vec<(bool, bool)>,
}

impl Schedule<'_> {
    pub fn keeps_time(&self) -> bool {
        !self.keepers.is_empty()
    }

    /// Cuts a batch if one is due. Returns how long it is until the next, as far as is known now.
    pub fn tick(&mut self) -> Option<Duration> {
        self.timer_at = None;
        self.cut();
        self.wakes_timer = false;
        self.timer_at
            .map(|due| Duration::from_nanos(due.saturating_sub(self.clock.now()).max(0).unsigned_abs()))
    }

    /// What `input_batches` will be at the latest once a batch of input that is cut from now on is committed.
    pub fn after_more_input(&self) -> u64 {
        self.input_batches + self.unstored_batches() + self.pending.len() as u64 + 1
    }

    /// Whether there is nothing left to do until more input comes; or, if input never pauses, whether
    /// `input_batches` have been committed.
    pub fn has_caught_up(&self, input_batches: u64) -> bool {
        let is_quiet = self.pending.is_empty()
            && self.unstored_batches() == 0
            && !self.readers.silences().contains(&Silence::No);
        is_quiet || self.input_batches >= input_batches
    }

    /// Whether time alone calls for a batch now. If it will later, the timer is told.
    fn is_due(&mut self, now: Nanos) -> bool {
        if !self.keeps_time() || !self.pending.is_empty() || self.readers.open_stages().next().is_none() {
            return false;
        }
        let silences = self.readers.silences();
        let Some(due) = self.keepers.iter().filter_map(|keeper| keeper.due(now, &silences)).min() else {
            return false;
        };
        if now < due && self.timer_at.is_none_or(|planned| due < planned) {
            (self.timer_at, self.wakes_timer) = (Some(due), true);
        }
        due <= now
    }

    /// Starts a batch if there is room and a reason for one. In a cluster, only the leader does.
    pub(super) fn cut(&mut self) {
        if self.has_failed() || !self.has_room() || !self.seat.leads() {
            return;
        }
        let (batch, now) = (self.next_batch(), if self.keeps_time() { self.clock.now() } else { 0 });
        let readers = self.readers.take_offers(batch);
        let mut active = vec![false; self.stages.len()];
        let mut ended = vec![true; self.stages.len()];
        readers.iter().for_each(|&reader| active[self.readers.stage_of(reader)] = true);
        self.readers.unfinished_stages().for_each(|stage| ended[stage] = false);

        let mut is_needed = !readers.is_empty();
        let mut stages = Vec::with_capacity(self.stages.len());
        for (index, stage) in self.stages.iter_mut().enumerate() {
            let upstream = &stage.shape.upstream;
            active[index] |= upstream.iter().any(|&(before, tie)| tie == Tie::Rows && active[before]);
            ended[index] &= upstream.iter().all(|&(before, tie)| tie == Tie::Table || ended[before]);
            let ending = ended[index] && !stage.ended;
            stage.ended = ended[index];
            is_needed |= ending && stage.shape.acts_at_end;
            stages.push((active[index], ending));
        }
        if is_needed || self.is_due(now) {
            let silences = if self.keeps_time() { self.readers.silences() } else { Vec::new() };
            let cut = Cut { batch, now, readers, silences, stages };
            self.news.extend(self.is_clustered().then(|| News::Cut(cut.clone())));
            self.adopt(cut);
        }
    }

    pub fn adopt(&mut self, Cut { batch, now, mut readers, silences, stages }: Cut) {
        self.keepers.iter().for_each(|keeper| keeper.begin(now, &silences));
        self.gauges.iter().for_each(|gauges| gauges.note_cut());
        let progress = |((active, ending), StageState { shape, .. }): ((bool, bool), &StageState)| Progress {
            upstream_left: shape.upstream.len(),
            tasks_left: shape.local.len(),
            active,
            ending,
        };
        let (stages, has_input) =
            (stages.into_iter().zip(&self.stages).map(progress).collect(), !readers.is_empty());
        readers.retain(|_| self.seat.leads());
        self.pending.push_back(Batch { stages, input: has_input.then_some(readers), now });
        for stage in 0..self.stages.len() {
            self.news
                .extend(self.stages[stage].shape.local.is_empty().then_some(News::Finished { stage, batch }));
            self.release_stage(batch, stage);
        }
        self.wake_readers();
    }
}
