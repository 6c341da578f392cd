//! The thread that looks at a run's metrics now and then, for whoever shows or exports them.

use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::{Metrics, Monitor};
use crate::topology::Settings;

pub(super) trait Observer {
    /// The longest time between two looks.
    fn period(&self) -> Duration;
    /// The last call comes after the run has ended.
    fn observe(&mut self, metrics: &Metrics);
}

/// Watches until `ended` is disconnected.
pub(crate) fn watch(monitor: &Monitor, settings: &Settings, ended: &Receiver<()>) {
    let mut observers: Vec<Box<dyn Observer>> =
        Vec::from([Box::new(Stalls::new(settings.stall_warning)) as _]);
    #[cfg(feature = "metrics")]
    observers.push(Box::new(super::export::Export::default()));
    #[cfg(feature = "progress")]
    observers.extend(settings.shows_progress.then(|| Box::new(super::progress::Progress::default()) as _));
    let period = observers.iter().map(|observer| observer.period()).min().expect("there is one");
    loop {
        let has_ended = ended.recv_timeout(period) != Err(RecvTimeoutError::Timeout);
        let metrics = monitor.metrics();
        observers.iter_mut().for_each(|observer| observer.observe(&metrics));
        if has_ended {
            return;
        }
    }
}

/// Logs each stage that stays at one batch for too long, once.
struct Stalls {
    limit: Duration,
    /// For each stage, whether it has been logged since it last moved.
    stuck: Vec<bool>,
}

impl Stalls {
    fn new(limit: Duration) -> Self {
        Self { limit, stuck: Vec::new() }
    }
}

impl Observer for Stalls {
    fn period(&self) -> Duration {
        (self.limit / 4).max(Duration::from_millis(5))
    }

    fn observe(&mut self, metrics: &Metrics) {
        self.stuck.resize(metrics.stages.len(), false);
        for (stage, is_stuck) in metrics.stages.iter().zip(&mut self.stuck) {
            let longest =
                stage.tasks.iter().enumerate().filter_map(|(task, it)| Some((it.current?, task))).max();
            match longest.filter(|&(time, _)| time >= self.limit) {
                Some((time, task)) if !std::mem::replace(is_stuck, true) => {
                    let message = format!(
                        "the stage {:?} is stuck: task {task} has been at one batch for {time:.1?}",
                        stage.name
                    );
                    #[cfg(feature = "tracing")]
                    if tracing::dispatcher::has_been_set() {
                        tracing::warn!(target: "trident", stage = stage.name, task, "{message}");
                        continue;
                    }
                    eprintln!("trident: {message}");
                }
                Some(_) => {}
                None => *is_stuck = false,
            }
        }
    }
}
