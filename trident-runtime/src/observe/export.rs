//! A run's metrics for the `metrics` facade, once a second and at its end. `docs/operating.md` lists the names.

use std::time::{Duration, UNIX_EPOCH};

use metrics::{counter, gauge};

use super::Metrics;
use super::watch::Observer;
use crate::spout::source::Lag;

/// Counters get what has come since the last look, so that runs which follow each other add up.
#[derive(Default)]
pub(super) struct Export {
    last: Option<Metrics>,
}

impl Observer for Export {
    fn period(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn observe(&mut self, metrics: &Metrics) {
        let Some(first) = metrics.operations.first() else { return };
        // Several topologies may share a recorder. Each goes by its first spout.
        let topology = ("topology", first.operation.name.clone().unwrap_or_default());
        let since = |read: &dyn Fn(&Metrics) -> u64| read(metrics) - self.last.as_ref().map_or(0, read);
        let labels = [topology.clone()];
        counter!("trident_batches_total", &labels).increment(since(&|it| it.committed_batches));
        counter!("trident_retries_total", &labels).increment(since(&|it| it.retries));
        gauge!("trident_pending_batches", &labels).set(metrics.pending_batches as f64);
        gauge!("trident_commit_latency_seconds", &labels).set(metrics.commit_latency);

        for (index, it) in metrics.operations.iter().enumerate() {
            let (kind, line) = (it.operation.kind, it.operation.line);
            let name = it.operation.name.clone().unwrap_or_else(|| format!("{kind}:{line}"));
            let labels = [topology.clone(), ("operation", name), ("node", index.to_string())];
            counter!("trident_rows_in_total", &labels).increment(since(&|it| it.operations[index].rows_in));
            counter!("trident_rows_out_total", &labels).increment(since(&|it| it.operations[index].rows_out));
            counter!("trident_errors_total", &labels).increment(since(&|it| it.operations[index].errors));
            counter!("trident_late_rows_total", &labels).increment(since(&|it| it.operations[index].late));
            it.entries.inspect(|&entries| gauge!("trident_state_entries", &labels).set(entries as f64));
            let time = it.event_time.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            time.inspect(|&time| gauge!("trident_event_time_seconds", &labels).set(time));
            match it.lag {
                Some(Lag::Bytes { left, .. }) => gauge!("trident_lag_bytes", &labels).set(left as f64),
                Some(Lag::Records(left)) => gauge!("trident_lag_records", &labels).set(left as f64),
                None => {}
            }
        }
        let elapsed = since(&|it| it.elapsed.as_micros() as u64).max(1);
        for (index, stage) in metrics.stages.iter().enumerate() {
            for task in 0..stage.tasks.len() {
                let busy = since(&|it| it.stages[index].tasks[task].busy.as_micros() as u64);
                let labels = [topology.clone(), ("stage", stage.name.clone()), ("task", task.to_string())];
                // A gauge keeps its last value for as long as the process lives.
                let share = if metrics.is_running { (busy as f64 / elapsed as f64).min(1.0) } else { 0.0 };
                gauge!("trident_busy_share", &labels).set(share);
            }
        }
        self.last = Some(metrics.clone());
    }
}
