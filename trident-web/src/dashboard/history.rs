//! A topology's last minutes. Metrics are totals, so each rate is the difference of two samples.

use std::collections::VecDeque;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::Builder;
use std::time::{Duration, Instant};

use trident_runtime::observe::Outline;
use trident_runtime::{Metrics, Monitor};

const PERIOD: Duration = Duration::from_secs(1);
/// Five minutes. Older points are forgotten, which is what bounds the memory.
const POINTS: usize = 300;
/// Current rates are taken over this many periods, since totals move only when a batch ends.
const RECENT: usize = 5;
/// A stage that waits for input more than half of the time holds nothing back.
const BUSY: f64 = 0.5;

struct Sample {
    at: Instant,
    metrics: Metrics,
}

/// What has happened from one sample to a later one.
#[derive(Clone, Copy)]
pub(super) struct Interval<'a>(&'a Sample, &'a Sample);

/// The figures of the whole topology for one interval.
pub(super) struct Point {
    pub at: Instant,
    pub rows_per_second: f64,
    pub errors_per_second: f64,
    /// The mean, if a batch was committed.
    pub commit_latency: Option<Duration>,
    pub pending_batches: u64,
}

pub(super) struct History {
    /// Oldest first, and never empty.
    recent: VecDeque<Sample>,
    /// Oldest first.
    pub points: VecDeque<Point>,
}

impl Interval<'_> {
    /// By how much `total` has grown per second.
    pub fn rate(self, total: impl Fn(&Metrics) -> f64) -> f64 {
        let seconds = (self.1.at - self.0.at).as_secs_f64();
        if seconds > 0.0 { (total(&self.1.metrics) - total(&self.0.metrics)) / seconds } else { 0.0 }
    }

    /// The share of the time that a stage's busiest task has spent on batches. A batch waits for that one.
    pub fn busy_share(self, stage: usize) -> f64 {
        let share = |task: usize| {
            // Before the start there are no tasks.
            self.rate(|it| it.stages[stage].tasks.get(task).map_or(0.0, |task| task.busy.as_secs_f64()))
        };
        (0..self.1.metrics.stages[stage].tasks.len()).map(share).fold(0.0, f64::max).min(1.0)
    }

    /// The busiest stage, if it is busy.
    pub fn bottleneck(self) -> Option<usize> {
        let shares = (0..self.1.metrics.stages.len()).map(|stage| (stage, self.busy_share(stage)));
        let (stage, share) = shares.max_by(|a, b| a.1.total_cmp(&b.1))?;
        (self.1.metrics.is_running && share >= BUSY).then_some(stage)
    }

    pub fn point(self) -> Point {
        let (before, after) = (&self.0.metrics, &self.1.metrics);
        let commits = (after.committed_batches - before.committed_batches) as f64;
        let latency = after.total_commit_latency - before.total_commit_latency;
        Point {
            at: self.1.at,
            rows_per_second: self.rate(|it| rows_read(it) as f64),
            errors_per_second: self.rate(|it| errors(it) as f64),
            commit_latency: (commits > 0.0).then(|| latency.div_f64(commits)),
            pending_batches: after.pending_batches,
        }
    }
}

pub(super) fn rows_read(metrics: &Metrics) -> u64 {
    metrics.operations.iter().filter(|it| it.operation.kind == "spout").map(|it| it.rows_in).sum()
}

pub(super) fn errors(metrics: &Metrics) -> u64 {
    metrics.operations.iter().map(|it| it.errors).sum()
}

impl History {
    fn new(first: Sample) -> Self {
        Self { recent: VecDeque::from([first]), points: VecDeque::new() }
    }

    fn push(&mut self, sample: Sample) {
        self.points.push_back(Interval(self.newest(), &sample).point());
        self.recent.push_back(sample);
        self.points.drain(..self.points.len().saturating_sub(POINTS));
        self.recent.drain(..self.recent.len().saturating_sub(RECENT + 1));
    }

    fn newest(&self) -> &Sample {
        &self.recent[self.recent.len() - 1]
    }

    pub fn metrics(&self) -> &Metrics {
        &self.newest().metrics
    }

    pub fn last_seconds(&self) -> Interval<'_> {
        Interval(&self.recent[0], self.newest())
    }
}

/// Fills a [`History`] whether or not anybody looks, so that a page opens with its charts drawn.
pub(super) struct Recorder {
    monitor: Monitor,
    history: Arc<Mutex<History>>,
    /// Dropping it ends the thread.
    _running: mpsc::Sender<()>,
}

impl Recorder {
    pub fn start(monitor: Monitor) -> Self {
        let sampled = monitor.clone();
        let sample = move || Sample { metrics: sampled.metrics(), at: Instant::now() };
        let (history, (running, dropped)) = (Arc::new(Mutex::new(History::new(sample()))), mpsc::channel());
        let filled = history.clone();
        let record = move || {
            while dropped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                let sample = sample();
                filled.lock().unwrap_or_else(PoisonError::into_inner).push(sample);
            }
        };
        Builder::new().name("trident-sampler".into()).spawn(record).expect("a thread can be started");
        Self { monitor, history, _running: running }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Outline, &History) -> T) -> T {
        read(&self.monitor.outline(), &self.history.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[cfg(test)]
mod tests {
    use trident::prelude::*;

    use super::*;

    /// A topology's samples, one a second, as they would be if it read 10 rows a second and its two stages were
    /// busy for these many milliseconds of each.
    fn history(seconds: u32, busy: [u64; 2]) -> History {
        let topology = trident! {
            spout numbers(n: u32) = iter(0..0);
            numbers.for_each(|n| println!("{n}"));
        };
        let (start, metrics) = (Instant::now(), topology.run().unwrap().metrics);
        let sample = |second: u32| {
            let mut metrics = metrics.clone();
            metrics.is_running = true;
            metrics.operations[0].rows_in = u64::from(second) * 10;
            metrics.committed_batches = u64::from(second) * 4;
            metrics.total_commit_latency = Duration::from_millis(12) * second;
            for (stage, millis) in metrics.stages.iter_mut().zip(busy) {
                stage.tasks[0].busy = Duration::from_millis(millis) * second;
            }
            Sample { at: start + PERIOD * second, metrics }
        };
        let mut history = History::new(sample(0));
        (1..=seconds).for_each(|second| history.push(sample(second)));
        history
    }

    #[test]
    fn a_day_takes_no_more_room_than_five_minutes() {
        let history = history(86_400, [0, 0]);
        assert_eq!((history.points.len(), history.recent.len()), (300, 6));
        let point = history.last_seconds().point();
        assert_eq!((point.rows_per_second, point.commit_latency), (10.0, Some(Duration::from_millis(3))));
    }

    #[test]
    fn the_bottleneck_is_the_busiest_stage_if_that_is_busy() {
        let bottleneck = |seconds, busy| history(seconds, busy).last_seconds().bottleneck();
        assert_eq!([bottleneck(9, [600, 900]), bottleneck(9, [900, 600])], [Some(1), Some(0)]);
        assert_eq!([bottleneck(9, [100, 400]), bottleneck(0, [900, 900])], [None, None]);
    }
}
