//! When a round begins: because spouts have blocks, because the input ends, or because time calls for one.

use std::time::Duration;

use super::{News, Pending, Progress, Schedule, StageState, Tie};
use crate::driver::keeper::Silence;
use crate::driver::rounds::Round;
use crate::time::Nanos;

/// The beginning of a round, as a cluster's leader tells it. There, each is a batch.
#[derive(Clone)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Cut {
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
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
        self.input_batches
            + self.unstored_batches()
            + self.pending.len() as u64
            + u64::from(self.open_input.is_some())
            + 1
    }

    /// Whether there is nothing left to do until more input comes; or, if input never pauses, whether
    /// `input_batches` have been committed.
    pub fn has_caught_up(&self, input_batches: u64) -> bool {
        let is_quiet =
            self.pending.is_empty() && self.unstored_batches() == 0 && !self.readers.may_have_more();
        is_quiet || self.input_batches >= input_batches
    }

    /// Whether time alone calls for a batch now. If it will later, the timer is told.
    fn is_due(&mut self, now: Nanos) -> bool {
        if !self.keeps_time() || !self.pending.is_empty() || self.readers.open_stages().next().is_none() {
            return false;
        }
        // Their next block is about to come, and whether a batch came before it would be a matter of chance.
        if self.readers.are_cut_freely() && self.readers.may_have_more() {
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

    /// Starts a round if there is room and a reason for one. In a cluster, only the leader does.
    pub(super) fn cut(&mut self) {
        if self.has_failed() || !self.has_room() || !self.seat.leads() {
            return;
        }
        let (previous, batch_began) = self.newest;
        let mut round = previous.next(self.scale.rounds(previous));
        let now = if round.opens() && self.keeps_time() { self.clock.now() } else { batch_began };
        let readers = self.readers.take_offers(round);
        let mut active = vec![false; self.stages.len()];
        let mut ended = vec![true; self.stages.len()];
        readers.iter().for_each(|&reader| active[self.readers.stage_of(reader)] = true);
        self.readers.unfinished_stages().for_each(|stage| ended[stage] = false);

        let mut is_needed = !readers.is_empty() || !round.opens() && !self.readers.may_have_more();
        // What a table's stages hold back until the close has to be in the lookup before its stream comes.
        round.closes |= readers.is_empty() || self.readers.await_tables();
        let mut stages = Vec::with_capacity(self.stages.len());
        for (index, stage) in self.stages.iter_mut().enumerate() {
            let upstream = &stage.shape.upstream;
            active[index] |= upstream.iter().any(|&(before, tie)| tie == Tie::Rows && active[before]);
            ended[index] &= upstream.iter().all(|&(before, tie)| tie == Tie::Table || ended[before]);
            let ending = ended[index] && !stage.ended;
            stage.ended = ended[index];
            is_needed |= ending && stage.shape.acts_at_end;
            round.closes |= ending;
            stages.push((active[index], ending));
        }
        if is_needed || self.is_due(now) {
            let silences = if self.keeps_time() { self.readers.silences() } else { Vec::new() };
            let cut = Cut { batch: round.batch, now, readers, silences, stages };
            self.news.extend(self.is_clustered().then(|| News::Cut(cut.clone())));
            self.begin(round, cut);
        }
    }

    /// Closes the batch that is open, if one is, with a round without input. Returns the round that would follow.
    pub(super) fn close_batch(&mut self) -> Round {
        let (previous, now) = self.newest;
        if !previous.closes && !self.has_failed() {
            let (silences, stages) = (self.readers.silences(), vec![(false, false); self.stages.len()]);
            self.begin(
                previous.next(1),
                Cut { batch: previous.batch, now, readers: Vec::new(), silences, stages },
            );
        }
        self.newest.0.next(1)
    }

    /// A follower's leader has cut a batch.
    #[cfg(feature = "cluster")]
    pub fn adopt(&mut self, cut: Cut) {
        self.begin(Round::whole(cut.batch), cut);
    }

    fn begin(&mut self, round: Round, Cut { now, mut readers, silences, stages, .. }: Cut) {
        self.newest = (round, now);
        self.keepers.iter().for_each(|keeper| keeper.begin(round, now, &silences));
        self.gauges.iter().filter(|_| round.opens()).for_each(|gauges| gauges.note_cut());
        let progress = |((active, ending), StageState { shape, .. }): ((bool, bool), &StageState)| Progress {
            upstream_left: shape.upstream.len(),
            tasks_left: shape.local.len(),
            has_posted: false,
            active,
            ending,
        };
        let (stages, has_input) =
            (stages.into_iter().zip(&self.stages).map(progress).collect(), !readers.is_empty());
        readers.retain(|_| self.seat.leads());
        let spouts_left = self.stages.iter().filter(|stage| stage.shape.upstream.is_empty()).count();
        self.pending.push_back(Pending {
            round,
            stages,
            spouts_left,
            input: has_input.then_some(readers),
            now,
        });
        for stage in 0..self.stages.len() {
            self.news.extend(
                self.stages[stage]
                    .shape
                    .local
                    .is_empty()
                    .then_some(News::Finished { stage, batch: round.batch }),
            );
            self.release_stage(round.number, stage);
        }
        self.wake_readers();
    }
}
