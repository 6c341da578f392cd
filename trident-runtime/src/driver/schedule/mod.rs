//! Decides when a batch is cut and which task may run it. It knows nothing of threads or rows.
//!
//! - A task runs its batches in order, each once every stage upstream has finished it.
//! - The last stage reads all others; a batch is committed when that stage has finished it. Under a
//!   checkpoint it then waits for the store, and only after that are its spouts told.
//! - At most `max_pending` batches are uncommitted. That is the only back-pressure: no task ever waits to
//!   send, so no shape of graph can deadlock.
//! - When batch n fails, the batches before it still commit, and nothing more of n or later is started.

mod commits;
mod cuts;

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::cuts::Cut;
use crate::driver::graph::Place;
use crate::driver::keeper::Keeper;
use crate::driver::readers::{Order, Readers, Situation, Supply};
use crate::driver::run::Run;
use crate::driver::seat::Seat;
use crate::driver::storing::Unstored;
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
    /// The tasks that run in this process.
    pub local: Range<usize>,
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

/// A batch, a stage and a rank: a job's place in the order of all.
pub(crate) type Position = (u64, usize, usize);

/// What one process of a cluster tells the others.
#[cfg_attr(not(feature = "cluster"), expect(dead_code))]
pub(crate) enum News {
    Cut(Cut),
    /// Its own tasks have.
    Finished {
        stage: usize,
        batch: u64,
    },
    /// Handles show this many more batches.
    Shown(usize),
    /// A follower has a new first failure.
    Failed,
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
    /// If it holds blocks, the readers that this schedule has to tell of its commit.
    input: Option<Vec<usize>>,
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
    failure: Option<(Position, Failure)>,
    /// Under a checkpoint or in a cluster, the last of the batches up to `committed`, which handles do not show yet.
    pub unstored: Option<Unstored>,
    /// Committed batches that held input.
    pub input_batches: u64,
    seat: Seat,
    /// What the other processes of a cluster have yet to be told.
    pub news: Vec<News>,
    /// Whether the run has been called off, or has been ended by another process.
    has_ended: bool,
}

impl<'a> Schedule<'a> {
    pub fn new(
        shapes: Vec<StageShape>,
        readers: Readers<'a>,
        keepers: Vec<Arc<dyn Keeper>>,
        settings: &Settings,
        run: &Run,
        gauges: Option<Arc<Gauges>>,
    ) -> Self {
        let committed = run.ledger.as_ref().map_or(0, |ledger| ledger.found.batch);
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
            unstored: Unstored::new(run),
            pending: VecDeque::new(),
            ready: BTreeSet::new(),
            running: 0,
            failure: None,
            input_batches: 0,
            seat: run.seat,
            news: Vec::new(),
            has_ended: false,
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

    fn wake_readers(&mut self) {
        self.readers.wake(self.situation(false));
    }

    fn progress(&mut self, batch: u64, stage: usize) -> Option<&mut Progress> {
        Some(&mut self.pending.get_mut((batch - self.committed - 1) as usize)?.stages[stage])
    }

    fn release_stage(&mut self, batch: u64, stage: usize) {
        self.stages[stage].shape.local.clone().for_each(|task| self.release(batch, stage, task));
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
        let tasks_left = progress.tasks_left;
        match tasks_left {
            0 if self.is_clustered() => self.news.push(News::Finished { stage, batch }),
            0 => self.complete(batch, stage),
            _ => {}
        }
    }

    fn is_clustered(&self) -> bool {
        self.seat.processes > 1
    }

    /// Every task of the stage has finished the batch, in whichever process.
    pub fn complete(&mut self, batch: u64, stage: usize) {
        for index in 0..self.stages[stage].downstream.len() {
            let next = self.stages[stage].downstream[index];
            self.progress(batch, next).expect("a running batch is pending").upstream_left -= 1;
            self.release_stage(batch, next);
        }
        if stage + 1 == self.stages.len() {
            self.commit();
        }
    }

    /// Whether one batch is all that is under way, and nothing has been done about it yet.
    pub fn has_fresh_batch(&self) -> bool {
        self.pending.len() == 1 && self.running == 0
    }

    pub fn pending_batches(&self) -> usize {
        self.pending.len()
    }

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
        let batch = self.next_batch();
        self.fail((batch, 0, 0), Failure { fault, batch: Some(batch) });
    }

    /// Something failed that belongs to no batch. The batches under way still commit.
    pub fn fail_outside_batches(&mut self, fault: Fault) {
        self.fail((self.next_batch(), usize::MAX, 0), Failure::outside_batches(fault));
    }

    pub fn fail(&mut self, at: Position, failure: Failure) {
        if self.failure.as_ref().is_none_or(|(earlier, _)| at < *earlier) {
            self.failure = Some((at, failure));
            self.news.extend((!self.seat.leads() && !self.has_ended).then_some(News::Failed));
            // Jobs that sort before the failed one still run: they may fail too, and come first.
            self.ready.retain(|job| (job.batch, job.stage, job.rank) < at);
        }
        self.wake_readers();
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    fn is_settled(&self) -> bool {
        let waits_for_others =
            self.is_clustered() && !self.pending.is_empty() && !self.is_doomed(self.committed + 1);
        self.running == 0 && self.ready.is_empty() && self.unstored_batches() == 0 && !waits_for_others
    }

    /// Whether no job is left or will ever come.
    pub fn is_over(&self) -> bool {
        if !self.seat.leads() {
            return self.has_ended && self.running == 0;
        }
        self.is_settled() && (self.has_failed() || self.readers.open_stages().next().is_none())
    }

    #[cfg(feature = "cluster")]
    pub fn failure(&self) -> Option<&(Position, Failure)> {
        self.failure.as_ref()
    }

    pub fn take_failure(&mut self) -> Option<Failure> {
        self.failure.take().map(|(_, failure)| failure)
    }
}
