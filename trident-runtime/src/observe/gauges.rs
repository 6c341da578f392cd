//! What a run counts. Rows are counted in a stage's local variables, so nothing here is touched per row.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Display;
use std::sync::atomic::{AtomicI64, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use super::outline::{Outline, Sketch};
use super::{Commit, RecentError};
use crate::fault::OpId;
use crate::spout::source::Lag;
use crate::sync::lock;
use crate::time::{Nanos, nanos};

const RECENT_ERRORS: usize = 20;
/// An error may quote a whole record.
const LONGEST_MESSAGE: usize = 1000;
/// Stands for "none" in the gauges of tasks.
const UNSET: u64 = u64::MAX;

pub(crate) struct Gauges {
    pub sketch: Sketch,
    pub parallelism: AtomicUsize,
    pub running: OnceLock<Running>,
    /// The length of the run, once it has ended.
    pub ended: OnceLock<Duration>,
    pub rows: Vec<AtomicU64>,
    /// For each operation, its calls that failed.
    pub errors: Vec<AtomicU64>,
    pub retries: AtomicU64,
    /// By spout and partition.
    pub lags: Mutex<BTreeMap<(OpId, usize), Lag>>,
    pub recent_errors: Mutex<VecDeque<RecentError>>,
    pub commits: Mutex<Commits>,
}

/// What is known once the run has started.
pub(crate) struct Running {
    pub started: Instant,
    pub outline: Outline,
    pub stages: Vec<StageGauge>,
}

pub(crate) struct StageGauge {
    pub tasks: Vec<TaskGauge>,
    /// How long its last job took, in nanoseconds.
    last_job: AtomicU64,
    pub watermark: AtomicI64,
}

/// Tasks run on different cores, so each has a cache line.
#[repr(align(64))]
pub(crate) struct TaskGauge {
    /// The nanoseconds of its finished jobs; and when its current job began, counted from the start of the run.
    work: Mutex<(u64, Option<u64>)>,
    entries: AtomicU64,
}

/// Of the data's graph; calls have none.
#[derive(Default)]
pub(crate) struct Commits {
    /// When each pending batch was cut.
    pub cuts: VecDeque<Instant>,
    pub count: u64,
    pub last_latency: Duration,
    pub total_latency: Duration,
}

impl Gauges {
    pub fn new(sketch: Sketch) -> Self {
        let zeros = |count| (0..count).map(|_| AtomicU64::new(0)).collect();
        let (running, ended, retries, lags, recent_errors, commits) = Default::default();
        let (rows, errors) = (zeros(sketch.blueprint.counters), zeros(sketch.operations.len()));
        Self {
            parallelism: sketch.processes.into(),
            sketch,
            running,
            ended,
            rows,
            errors,
            retries,
            lags,
            recent_errors,
            commits,
        }
    }

    pub fn outline(&self) -> Outline {
        self.sketch.outline(self.parallelism.load(Relaxed))
    }

    pub fn start(&self) -> &Running {
        self.running.get_or_init(|| {
            let outline = self.outline();
            let task = |_| TaskGauge { work: Mutex::new((0, None)), entries: UNSET.into() };
            let stages = outline.stages.iter().map(|stage| StageGauge {
                tasks: (0..stage.tasks).map(task).collect(),
                last_job: UNSET.into(),
                watermark: Nanos::MIN.into(),
            });
            Running { started: Instant::now(), stages: stages.collect(), outline }
        })
    }

    pub fn elapsed(&self) -> Duration {
        self.ended.get().copied().or_else(|| Some(self.running.get()?.started.elapsed())).unwrap_or_default()
    }

    pub fn note_cut(&self) {
        lock(&self.commits).cuts.push_back(Instant::now());
    }

    pub fn note_commit(&self, batch: u64) -> Commit {
        let commits = &mut *lock(&self.commits);
        let latency = commits.cuts.pop_front().expect("a batch is cut before it commits").elapsed();
        commits.count += 1;
        (commits.last_latency, commits.total_latency) = (latency, commits.total_latency + latency);
        Commit { batch, latency }
    }

    /// Counts a call of `op` that failed, and keeps its message.
    #[cold]
    pub fn note_failure(&self, op: Option<OpId>, error: &dyn Display) {
        op.inspect(|&op| _ = self.errors[op].fetch_add(1, Relaxed));
        self.note_message(op, error);
    }

    #[cold]
    pub fn note_message(&self, op: Option<OpId>, error: &dyn Display) {
        let mut message = error.to_string();
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        let operation = op.map(|op| self.sketch.operations[op].clone());
        let recent = &mut *lock(&self.recent_errors);
        recent.truncate(RECENT_ERRORS - 1);
        recent.push_front(RecentError { at: SystemTime::now(), operation, message });
    }
}

impl Running {
    fn now(&self) -> u64 {
        nanos(self.started.elapsed()).unsigned_abs()
    }

    /// Runs one job of a task.
    pub fn time<T>(&self, stage: usize, task: usize, job: impl FnOnce() -> T) -> T {
        let (stage, began) = (&self.stages[stage], self.now());
        lock(&stage.tasks[task].work).1 = Some(began);
        let result = job();
        let (work, length) = (&mut *lock(&stage.tasks[task].work), self.now() - began);
        *work = (work.0 + length, None);
        stage.last_job.store(length, Relaxed);
        result
    }

    /// How long the task has worked in all, and how long on the job that it has now.
    pub fn work(&self, task: &TaskGauge) -> (Duration, Option<Duration>) {
        let work = lock(&task.work);
        let current = work.1.map(|began| self.now() - began);
        (Duration::from_nanos(work.0 + current.unwrap_or(0)), current.map(Duration::from_nanos))
    }
}

impl StageGauge {
    /// How long its last job took; forever if it has had none.
    pub fn last_job(&self) -> Duration {
        Duration::from_nanos(self.last_job.load(Relaxed))
    }

    pub fn entries(&self) -> Option<u64> {
        self.tasks.iter().filter_map(TaskGauge::entries).reduce(|a, b| a + b)
    }
}

impl TaskGauge {
    pub fn entries(&self) -> Option<u64> {
        Some(self.entries.load(Relaxed)).filter(|&count| count != UNSET)
    }

    pub fn note_entries(&self, entries: usize) {
        self.entries.store(entries as u64, Relaxed);
    }
}
