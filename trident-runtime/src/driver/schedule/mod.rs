//! Decides when a [`Round`] is cut and which task may run it. It knows nothing of threads or rows.
//!
//! - A task runs its rounds in order, each once every stage upstream has finished it.
//! - The last stage reads all others, in the round that closes a batch; the batch is committed when that stage has
//!   finished. Under a checkpoint it then waits for the store, and only after that are its spouts told.
//! - At most `max_pending` rounds are under way. That is the only back-pressure: no task ever waits to send, so no
//!   shape of graph can deadlock.
//! - When batch n fails, the batches before it still commit, and nothing more of n or later is started.

mod commits;
mod cuts;
mod failures;
mod unstored;

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::cuts::Cut;
pub(crate) use self::failures::{Failure, Position};
use self::unstored::Unstored;
use crate::driver::graph::Place;
use crate::driver::keeper::Keeper;
use crate::driver::readers::{Order, Readers, Situation, Supply};
use crate::driver::rounds::{BatchScale, Round};
use crate::driver::run::Run;
use crate::driver::seat::Seat;
use crate::fault::Fault;
use crate::observe::gauges::Gauges;
use crate::time::Nanos;
use crate::time::clock::Clock;
use crate::topology::Settings;

const PENDING: &str = "a running round is pending";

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

/// One task's turn at one round. Older rounds sort first, so they commit sooner and free their buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Job {
    pub round: Round,
    pub stage: usize,
    pub rank: usize,
    pub task: usize,
    pub active: bool,
    pub ending: bool,
    pub now: Nanos,
}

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

struct StageState {
    shape: StageShape,
    downstream: Vec<usize>,
    /// For each task, the last round that it finished.
    finished: Vec<u64>,
    ended: bool,
}

/// One stage's progress in one round.
struct Progress {
    upstream_left: usize,
    tasks_left: usize,
    /// Whether any of its tasks has sent rows on.
    has_posted: bool,
    active: bool,
    ending: bool,
}

/// A round that is under way.
struct Pending {
    round: Round,
    stages: Vec<Progress>,
    /// The spouts' stages that have yet to finish it.
    spouts_left: usize,
    /// If it holds blocks, the readers that this schedule has to tell of its commit.
    input: Option<Vec<usize>>,
    /// The clock when its batch was cut.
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
    scale: Arc<BatchScale>,
    /// The last round that was cut, with its clock.
    newest: (Round, Nanos),
    /// The last round that every stage has finished, and the last batch.
    finished: u64,
    committed: u64,
    /// The rounds after `finished`, in order.
    pending: VecDeque<Pending>,
    /// The `input` of the finished rounds of the batch after `committed`.
    open_input: Option<Vec<usize>>,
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
        let committed = run.batch_scale.earlier;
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
            scale: run.batch_scale.clone(),
            newest: (Round::whole(committed), 0),
            finished: committed,
            committed,
            open_input: None,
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

    fn wake_readers(&mut self) {
        self.readers.wake(self.situation(false));
    }

    fn pending(&mut self, round: u64) -> Option<&mut Pending> {
        self.pending.get_mut((round - self.finished - 1) as usize)
    }

    fn release_stage(&mut self, round: u64, stage: usize) {
        self.stages[stage].shape.local.clone().for_each(|task| self.release(round, stage, task));
    }

    /// Queues the job if both its input and its task are ready. Whichever is ready last calls this.
    fn release(&mut self, number: u64, stage: usize, task: usize) {
        let StageState { shape, finished, .. } = &self.stages[stage];
        if finished[task] + 1 != number || self.is_doomed(number) {
            return;
        }
        let Some(&Pending { round, ref stages, now, .. }) =
            self.pending.get((number - self.finished - 1) as usize)
        else {
            return;
        };
        let Progress { upstream_left, active, ending, .. } = stages[stage];
        if upstream_left > 0 || shape.awaits_commit && round.batch > self.shown() + 1 {
            return;
        }
        let tasks = finished.len();
        let first = if shape.rotates { ((round.batch - 1) % tasks as u64) as usize } else { 0 };
        let job = Job { round, stage, rank: (task + tasks - first) % tasks, task, active, ending, now };
        // Before the close, only a spout, time, or rows that have come give a stage anything to do.
        let has_rows = || shape.upstream.iter().any(|&(before, _)| stages[before].has_posted);
        let has_work = || shape.upstream.is_empty() || self.keeps_time() || has_rows();
        if round.closes || stage + 1 < self.stages.len() && has_work() {
            self.ready.insert(job);
        } else {
            self.pass(job, false);
        }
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

    pub fn finish(&mut self, job: Job, result: Result<bool, Fault>) {
        self.running -= 1;
        if self.has_failed() {
            // A reader that waits for acks has to learn when no more will come.
            self.wake_readers();
        }
        match result {
            Ok(has_posted) => self.pass(job, has_posted),
            Err(fault) => self.fail(job.position(), Failure { fault, batch: Some(job.round.batch) }),
        }
    }

    /// The job is done, or had nothing to do.
    fn pass(&mut self, Job { round: Round { number, .. }, stage, task, .. }: Job, has_posted: bool) {
        self.stages[stage].finished[task] = number;
        let progress = &mut self.pending(number).expect(PENDING).stages[stage];
        progress.tasks_left -= 1;
        progress.has_posted |= has_posted;
        let tasks_left = progress.tasks_left;
        match tasks_left {
            0 if self.is_clustered() => self.news.push(News::Finished { stage, batch: number }),
            0 => self.complete(number, stage),
            _ => {}
        }
        self.release(number + 1, stage, task);
    }

    fn is_clustered(&self) -> bool {
        self.seat.processes > 1
    }

    /// Every task of the stage has finished the round, in whichever process.
    pub fn complete(&mut self, round: u64, stage: usize) {
        if stage + 1 == self.stages.len() {
            return self.end_round();
        }
        if self.stages[stage].shape.upstream.is_empty() {
            self.note_parsed(round);
        }
        for index in 0..self.stages[stage].downstream.len() {
            let next = self.stages[stage].downstream[index];
            self.pending(round).expect(PENDING).stages[next].upstream_left -= 1;
            self.release_stage(round, next);
        }
    }

    /// Once all spouts' stages have finished a round, its times are known, and so is who reads next.
    fn note_parsed(&mut self, round: u64) {
        let pending = &mut self.pending[(round - self.finished - 1) as usize];
        pending.spouts_left -= 1;
        if pending.spouts_left == 0 {
            self.readers.note_parsed(pending.input.as_deref().unwrap_or_default());
            if self.keeps_time() {
                self.keepers.iter().for_each(|keeper| keeper.settle(round));
                self.wake_readers();
            }
        }
    }

    /// Whether one batch is all that is under way, and nothing has been done about it yet.
    pub fn has_fresh_batch(&self) -> bool {
        self.pending.len() == 1 && self.running == 0
    }

    pub fn pending_rounds(&self) -> usize {
        self.pending.len()
    }

    fn is_settled(&self) -> bool {
        let waits_for_others =
            self.is_clustered() && !self.pending.is_empty() && !self.is_doomed(self.finished + 1);
        self.running == 0 && self.ready.is_empty() && self.unstored_batches() == 0 && !waits_for_others
    }

    /// Whether no job is left or will ever come.
    pub fn is_over(&self) -> bool {
        if !self.seat.leads() {
            return self.has_ended && self.running == 0;
        }
        self.is_settled() && (self.has_failed() || self.readers.open_stages().next().is_none())
    }
}
