//! Decides when a batch is cut and which task may run it. It knows nothing of threads or rows.
//!
//! - A task runs its batches in order, each once every stage upstream has finished it.
//! - The last stage reads all others; a batch is committed when that stage has finished it. Under a
//!   checkpoint it then waits for the store, and only after that are its spouts told.
//! - At most `max_pending` batches are uncommitted. That is the only back-pressure: no task ever waits to
//!   send, so no shape of graph can deadlock.
//! - When batch n fails, the batches before it still commit, and nothing more of n or later is started.

use std::collections::{BTreeSet, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use super::graph::Place;
use super::keeper::{Keeper, Silence};
use super::readers::{Order, Readers, Situation, Supply};
use super::storing::Unstored;
use crate::checkpoint::ledger::Ledger;
use crate::fault::Fault;
use crate::observe::gauges::Gauges;
use crate::time::Nanos;
use crate::time::clock::Clock;
use crate::topology::Settings;

/// Why a stage waits for an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tie {
    /// That one brings its rows: its batches and its end are this stage's too.
    Rows,
    /// They share their time, so this stage does not end before that one.
    Time,
    /// That one brings a lookup's table, which makes no batch here and need not end.
    Table,
}

#[derive(Clone)]
pub(crate) struct StageShape {
    pub place: Place,
    /// Earlier stages; none for a spout's.
    pub upstream: Vec<(usize, Tie)>,
    pub rotates: bool,
    /// Whether the end of its input needs a batch.
    pub acts_at_end: bool,
    /// Whether it starts a batch only once state handles show the one before.
    pub awaits_commit: bool,
}

/// One task's turn at one batch. Older batches sort first, so they commit sooner and free their buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Job {
    pub batch: u64,
    pub stage: usize,
    pub rank: usize,
    pub task: usize,
    pub active: bool,
    pub ending: bool,
    pub now: Nanos,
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

struct StageState {
    shape: StageShape,
    downstream: Vec<usize>,
    /// For each task, the last batch that it finished.
    finished: Vec<u64>,
    ended: bool,
}

/// One stage's progress in one batch.
struct Progress {
    upstream_left: usize,
    tasks_left: usize,
    active: bool,
    ending: bool,
}

struct Batch {
    stages: Vec<Progress>,
    /// The readers whose blocks it holds.
    readers: Vec<usize>,
    /// The clock when it was cut.
    now: Nanos,
}

pub(crate) struct Schedule<'a> {
    stages: Vec<StageState>,
    pub readers: Readers<'a>,
    keepers: Vec<Arc<dyn Keeper>>,
    pub clock: Clock,
    /// `None` in the graph of a DRPC function.
    gauges: Option<Arc<Gauges>>,
    /// When the timer will next look, if nothing wakes it.
    timer_at: Option<Nanos>,
    /// Whether something has become due before that.
    pub wakes_timer: bool,
    max_pending: usize,
    committed: u64,
    /// The batches after `committed`, in order.
    pending: VecDeque<Batch>,
    ready: BTreeSet<Job>,
    running: usize,
    /// The first failure in the order of jobs, so that the same input reports the same error.
    failure: Option<((u64, usize, usize), Failure)>,
    /// Under a checkpoint, the last of the batches up to `committed`, which it does not hold yet.
    pub unstored: Option<Unstored>,
    /// Committed batches that held input.
    pub input_batches: u64,
}

impl<'a> Schedule<'a> {
    pub fn new(
        shapes: Vec<StageShape>,
        readers: Readers<'a>,
        keepers: Vec<Arc<dyn Keeper>>,
        settings: &Settings,
        ledger: Option<&Ledger>,
        gauges: Option<Arc<Gauges>>,
    ) -> Self {
        let committed = ledger.map_or(0, |ledger| ledger.found.batch);
        let mut stages: Vec<StageState> = Vec::new();
        for (stage, shape) in shapes.into_iter().enumerate() {
            shape.upstream.iter().for_each(|&(before, _)| stages[before].downstream.push(stage));
            let finished = vec![committed; shape.place.tasks];
            stages.push(StageState { shape, downstream: Vec::new(), finished, ended: false });
        }
        let mut schedule = Self {
            stages,
            readers,
            keepers,
            clock: settings.clock.clone(),
            gauges,
            timer_at: None,
            wakes_timer: false,
            max_pending: settings.max_pending,
            committed,
            unstored: ledger.map(Unstored::new),
            pending: VecDeque::new(),
            ready: BTreeSet::new(),
            running: 0,
            failure: None,
            input_batches: 0,
        };
        schedule.cut();
        schedule
    }

    pub fn places(&self) -> Vec<Place> {
        self.stages.iter().map(|stage| stage.shape.place).collect()
    }

    fn situation(&self, is_stopping: bool) -> Situation {
        Situation {
            has_room: self.has_room(),
            is_stopping,
            has_failed: self.has_failed(),
            is_settled: self.is_settled(),
        }
    }

    pub fn order(&mut self, reader: usize, is_stopping: bool) -> Order {
        let order = self.readers.order(reader, self.situation(is_stopping), &self.keepers);
        if order == Order::Pause {
            // Others may have been waiting to go in step with it.
            self.cut();
        }
        order
    }

    pub fn supply(&mut self, reader: usize, supply: Supply<'a>) {
        self.readers.supply(reader, supply);
        self.cut();
    }

    fn has_room(&self) -> bool {
        self.pending.len() < self.max_pending
            && self.unstored.as_ref().is_none_or(|it| it.has_room(self.max_pending))
    }

    fn unstored_batches(&self) -> u64 {
        self.unstored.as_ref().map_or(0, |unstored| unstored.batches.len() as u64)
    }

    fn next_batch(&self) -> u64 {
        self.committed + self.pending.len() as u64 + 1
    }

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

    /// Starts a batch if there is room and a reason for one.
    fn cut(&mut self) {
        if self.has_failed() || !self.has_room() {
            return;
        }
        let (id, now) = (self.next_batch(), if self.keeps_time() { self.clock.now() } else { 0 });
        let readers = self.readers.take_offers(id);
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
            let (upstream_left, tasks_left) = (upstream.len(), stage.shape.place.tasks);
            stages.push(Progress { upstream_left, tasks_left, active: active[index], ending });
        }
        if is_needed || self.is_due(now) {
            self.keepers.iter().for_each(|keeper| keeper.begin(now, &self.readers.silences()));
            self.gauges.iter().for_each(|gauges| gauges.note_cut());
            self.pending.push_back(Batch { stages, readers, now });
            (0..self.stages.len()).for_each(|stage| self.release_stage(id, stage));
            self.wake_readers();
        }
    }

    fn wake_readers(&mut self) {
        self.readers.wake(self.situation(false));
    }

    fn progress(&mut self, batch: u64, stage: usize) -> Option<&mut Progress> {
        Some(&mut self.pending.get_mut((batch - self.committed - 1) as usize)?.stages[stage])
    }

    fn release_stage(&mut self, batch: u64, stage: usize) {
        (0..self.stages[stage].finished.len()).for_each(|task| self.release(batch, stage, task));
    }

    /// Queues the job if both its input and its task are ready. Whichever is ready last calls this.
    fn release(&mut self, batch: u64, stage: usize, task: usize) {
        let StageState { shape, finished, .. } = &self.stages[stage];
        let is_early = shape.awaits_commit && batch > self.shown() + 1;
        if finished[task] + 1 != batch || is_early || self.is_doomed(batch) {
            return;
        }
        let tasks = finished.len();
        let first = if shape.rotates { ((batch - 1) % tasks as u64) as usize } else { 0 };
        if let Some(&mut Progress { upstream_left: 0, active, ending, .. }) = self.progress(batch, stage) {
            let rank = (task + tasks - first) % tasks;
            let now = self.pending[(batch - self.committed - 1) as usize].now;
            self.ready.insert(Job { batch, stage, rank, task, active, ending, now });
        }
    }

    fn is_doomed(&self, batch: u64) -> bool {
        self.failure.as_ref().is_some_and(|((failed, ..), _)| batch >= *failed)
    }

    pub fn ready_jobs(&self) -> usize {
        self.ready.len()
    }

    pub fn running_jobs(&self) -> usize {
        self.running
    }

    pub fn first_job(&self) -> Option<Job> {
        self.ready.first().copied()
    }

    /// The first job; or one near it of the task `familiar`, whose data is in the caller's cache.
    pub fn take_job(&mut self, familiar: Option<usize>) -> Option<Job> {
        let first = self.first_job()?;
        let mut near = self.ready.iter().take(8).filter(|_| first.stage + 1 < self.stages.len());
        let job = near.find(|job| Some(job.task) == familiar).copied().unwrap_or(first);
        self.ready.remove(&job);
        self.running += 1;
        Some(job)
    }

    pub fn finish(&mut self, job: Job, result: Result<(), Fault>) {
        let Job { batch, stage, rank, task, .. } = job;
        self.running -= 1;
        if self.has_failed() {
            // A reader that waits for acks has to learn when no more will come.
            self.wake_readers();
        }
        if let Err(fault) = result {
            return self.fail((batch, stage, rank), Failure { fault, batch: Some(batch) });
        }
        self.stages[stage].finished[task] = batch;
        self.release(batch + 1, stage, task);

        let progress = self.progress(batch, stage).expect("a running batch is pending");
        progress.tasks_left -= 1;
        if progress.tasks_left > 0 {
            return;
        }
        for index in 0..self.stages[stage].downstream.len() {
            let next = self.stages[stage].downstream[index];
            self.progress(batch, next).expect("a running batch is pending").upstream_left -= 1;
            self.release_stage(batch, next);
        }
        if stage + 1 == self.stages.len() {
            self.commit();
        }
    }

    fn commit(&mut self) {
        let batch = self.pending.pop_front().expect("a running batch is pending");
        self.committed += 1;
        self.readers.commit(&batch.readers);
        self.keepers.iter().for_each(|keeper| keeper.commit());
        match &mut self.unstored {
            None => {
                self.acknowledge(&batch.readers);
                self.release_queries();
            }
            Some(unstored) if unstored.has_failed => {}
            Some(unstored) => {
                unstored.batches.push_back(batch.readers);
                unstored.wakes_thread = true;
            }
        }
        self.cut();
        self.wake_readers();
    }

    fn acknowledge(&mut self, readers: &[usize]) {
        self.input_batches += u64::from(!readers.is_empty());
        self.readers.acknowledge(readers);
    }

    /// The last batch that state handles show.
    fn shown(&self) -> u64 {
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

    /// Whether one batch is all that is under way, and nothing has been done about it yet.
    pub fn has_fresh_batch(&self) -> bool {
        self.pending.len() == 1 && self.running == 0
    }

    pub fn pending_batches(&self) -> usize {
        self.pending.len()
    }

    /// The batches that wait for the store.
    pub fn to_store(&self) -> RangeInclusive<u64> {
        self.shown() + 1..=self.committed
    }

    /// The first `count` of those are stored.
    pub fn stored(&mut self, count: usize) {
        let stored: Vec<_> =
            self.unstored.iter_mut().flat_map(|unstored| unstored.batches.drain(..count)).collect();
        stored.iter().for_each(|readers| self.acknowledge(readers));
        self.release_queries();
        self.cut();
        self.wake_readers();
    }

    /// Something failed after which nothing more may be stored, or start.
    pub fn abort(&mut self, failure: Failure) {
        if let Some(unstored) = &mut self.unstored {
            unstored.batches.clear();
            unstored.has_failed = true;
        }
        self.fail((0, 0, 0), failure);
    }

    /// A spout has failed. What it gave before still commits.
    pub fn fail_reading(&mut self, fault: Fault) {
        let batch = self.next_batch();
        self.fail((batch, 0, 0), Failure { fault, batch: Some(batch) });
    }

    /// Something failed that belongs to no batch. The batches under way still commit.
    pub fn fail_outside_batches(&mut self, fault: Fault) {
        self.fail((self.next_batch(), usize::MAX, 0), Failure::outside_batches(fault));
    }

    fn fail(&mut self, at: (u64, usize, usize), failure: Failure) {
        if self.failure.as_ref().is_none_or(|(earlier, _)| at < *earlier) {
            self.failure = Some((at, failure));
            // Jobs that sort before the failed one still run: they may fail too, and come first.
            self.ready.retain(|job| (job.batch, job.stage, job.rank) < at);
        }
        self.wake_readers();
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    fn is_settled(&self) -> bool {
        self.running == 0 && self.ready.is_empty() && self.unstored_batches() == 0
    }

    /// Whether no job is left or will ever come.
    pub fn is_over(&self) -> bool {
        self.is_settled() && (self.has_failed() || self.readers.open_stages().next().is_none())
    }

    pub fn take_failure(&mut self) -> Option<Failure> {
        self.failure.take().map(|(_, failure)| failure)
    }
}
