//! What a topology has done so far, as plain data.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use super::Outline;
use super::gauges::{Gauges, Running};
use crate::error::Operation;
use crate::spout::source::Lag;
use crate::sync::lock;
use crate::time::{Nanos, Time};

/// A cloneable view of one topology, from `topology.monitor()` or `handle.monitor()`. It keeps none of the
/// topology's rows or states alive.
///
/// ```
/// use trident::prelude::*;
///
/// let topology = trident! {
///     spout numbers(n: u32) = iter(0..10);
///     numbers.filter(|n| n < 3).name("small").for_each(|n| println!("{n}"));
/// };
/// let monitor = topology.monitor();
/// assert_eq!(monitor.outline().nodes[1].operation.kind, "filter");
///
/// topology.run()?;
/// let metrics = monitor.metrics();
/// let small = metrics.operation("small").unwrap();
/// assert_eq!((small.rows_in, small.rows_out), (10, 3));
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone)]
pub struct Monitor(pub(crate) Arc<Gauges>);

/// A topology's totals at one moment. They move when a task finishes a batch or a round of one. See [`Monitor`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Whether it has started and not ended.
    pub is_running: bool,
    /// The time since its start, up to its end.
    pub elapsed: Duration,
    /// In the order of [`Outline::nodes`].
    pub operations: Vec<OperationMetrics>,
    /// In the order of [`Outline::stages`].
    pub stages: Vec<StageMetrics>,
    /// Batches that have been cut and are not committed.
    pub pending_batches: u64,
    /// Batches that this run has committed, also those that only time called for.
    pub committed_batches: u64,
    /// The time from the cut of the last of those to its commit.
    pub commit_latency: Duration,
    /// The sum of that over all of them.
    pub total_commit_latency: Duration,
    /// Calls that were tried again after a [`Transient`](crate::Transient) error.
    pub retries: u64,
    /// The last 20, newest first. Of the rows that go to `split_errors`, each task's first in a batch or round is here.
    pub recent_errors: Vec<RecentError>,
}

/// One operation in [`Metrics`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperationMetrics {
    /// Which one.
    pub operation: Operation,
    /// The rows that it was sent; for a spout, the records that it read.
    pub rows_in: u64,
    /// The rows that it passed on, late and failed ones aside.
    pub rows_out: u64,
    /// The rows that went to `split_errors`, and the calls that failed or were retried.
    pub errors: u64,
    /// The rows that `event_time` found late.
    pub late: u64,
    /// For a state, a window or a join, the keys or rows that it holds.
    pub entries: Option<u64>,
    /// For `event_time`, the time up to which windows have fired.
    pub event_time: Option<SystemTime>,
    /// For a spout that can tell, what its partitions have yet to read.
    pub lag: Option<Lag>,
}

/// One stage in [`Metrics`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageMetrics {
    /// As in its [`Stage`](super::Stage).
    pub name: String,
    /// Empty before the start.
    pub tasks: Vec<TaskMetrics>,
}

/// One task in [`Metrics`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskMetrics {
    /// The time that it has spent on batches, whether working or blocked, the current one too.
    pub busy: Duration,
    /// How long it has been at its current batch, if it has one.
    pub current: Option<Duration>,
    elapsed: Duration,
}

impl TaskMetrics {
    /// `busy` as a share of the run so far, from 0 to 1. The stage with the highest is the bottleneck.
    pub fn busy_share(&self) -> f64 {
        if self.elapsed.is_zero() { 0.0 } else { self.busy.div_duration_f64(self.elapsed).min(1.0) }
    }
}

/// An error in [`Metrics`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecentError {
    /// When it happened.
    pub at: SystemTime,
    /// Where, if that is known.
    pub operation: Option<Operation>,
    /// Up to 1,000 bytes of its text.
    pub message: String,
}

/// What the hook of [`Topology::on_commit`](crate::Topology::on_commit) is told; see there for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Commit {
    /// The batch.
    pub batch: u64,
    /// The time since it was cut.
    pub latency: Duration,
}

impl Metrics {
    /// The first operation with this name.
    pub fn operation(&self, name: &str) -> Option<&OperationMetrics> {
        self.operations.iter().find(|it| it.operation.name.as_deref() == Some(name))
    }
}

impl Monitor {
    /// The topology's shape.
    pub fn outline(&self) -> Outline {
        self.0.outline()
    }

    /// Its totals now.
    pub fn metrics(&self) -> Metrics {
        let (gauges, outline, elapsed) = (&*self.0, self.outline(), self.0.elapsed());
        let running = gauges.running.get();
        let stages = outline.stages.into_iter().enumerate().map(|(index, stage)| {
            let tasks = running.iter().flat_map(|it| it.stages[index].tasks.iter().map(|task| it.work(task)));
            let tasks = tasks.map(|(busy, current)| TaskMetrics { busy, current, elapsed });
            StageMetrics { name: stage.name, tasks: tasks.collect() }
        });
        let operations = outline
            .nodes
            .into_iter()
            .enumerate()
            .map(|(index, node)| operation_metrics(gauges, running, index, node.operation));
        let (operations, stages) = (operations.collect(), stages.collect());
        let recent_errors = lock(&gauges.recent_errors).iter().cloned().collect();
        let (commits, is_running) =
            (lock(&gauges.commits), running.is_some() && gauges.ended.get().is_none());
        Metrics {
            is_running,
            elapsed,
            operations,
            stages,
            pending_batches: if is_running { commits.cuts.len() as u64 } else { 0 },
            committed_batches: commits.count,
            commit_latency: commits.last_latency,
            total_commit_latency: commits.total_latency,
            retries: gauges.retries.load(Relaxed),
            recent_errors,
        }
    }
}

fn operation_metrics(
    gauges: &Gauges,
    running: Option<&Running>,
    index: usize,
    operation: Operation,
) -> OperationMetrics {
    let nodes = gauges.sketch.blueprint.nodes;
    let rows = |node: usize, is_aside: bool| {
        nodes[node].counters[usize::from(is_aside)].map_or(0, |counter| gauges.rows[counter].load(Relaxed))
    };
    let (node, rows_out, aside) = (&nodes[index], rows(index, false), rows(index, true));
    let sent = node.inputs.iter().map(|edge| rows(edge.from, !edge.branch.is_empty()));
    let late = if operation.kind == "event_time" { aside } else { 0 };
    let is_head = node.inputs.iter().all(|edge| nodes[edge.from].stage != node.stage);
    let stage = running.filter(|_| is_head).map(|running| &running.stages[node.stage]);
    let watermark = stage.map(|stage| stage.watermark.load(Relaxed)).filter(|&time| time > Nanos::MIN);
    OperationMetrics {
        operation,
        rows_in: sent.reduce(|a, b| a + b).unwrap_or(rows_out + aside),
        rows_out,
        errors: aside - late + gauges.errors[node.op].load(Relaxed),
        late,
        entries: stage.and_then(|stage| stage.entries()),
        event_time: watermark.map(SystemTime::from_nanos),
        lag: lock(&gauges.lags).range((node.op, 0)..(node.op + 1, 0)).map(|(_, &lag)| lag).reduce(Lag::plus),
    }
}

impl Lag {
    pub(crate) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Records(a), Self::Records(b)) => Self::Records(a + b),
            (Self::Bytes { read, left }, Self::Bytes { read: more_read, left: more_left }) => {
                Self::Bytes { read: read + more_read, left: left + more_left }
            }
            _ => self,
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}
