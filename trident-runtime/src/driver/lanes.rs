//! How many jobs may run at once.
//!
//! Usually there is a *lane* for each core: with more threads, tables would only wander between the cores' caches. Slow
//! jobs may be waiting for something, so their stages bring a lane for each task, up to the tasks of the widest stage.
//! While all jobs are tiny, there is one lane.

use std::time::Duration;

/// How long a job takes, beside a hand-over between threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    /// Less than it takes another core to fetch the schedule.
    Tiny,
    /// As long as a few wake-ups at most.
    Quick,
    Slow,
}

impl Pace {
    pub fn of(job: Duration) -> Self {
        match job.as_micros() {
            ..8 => Self::Tiny,
            8..100 => Self::Quick,
            _ => Self::Slow,
        }
    }
}

/// A stage counts as quicker only after so many batches' jobs were. Its tasks without rows are always quick.
const CALM_BATCHES: usize = 8;

struct Stage {
    tasks: usize,
    pace: Pace,
    /// How many jobs in a row have been quicker than that, and the slowest of them.
    calm: (usize, Pace),
}

pub(super) struct Lanes {
    cores: usize,
    stages: Vec<Stage>,
    count: usize,
}

impl Lanes {
    pub fn new(cores: usize, tasks: impl Iterator<Item = usize>) -> Self {
        let stages = tasks.map(|tasks| Stage { tasks, pace: Pace::Quick, calm: (0, Pace::Tiny) }).collect();
        Self { cores, stages, count: cores }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn note(&mut self, stage: usize, job: Pace) {
        let Stage { tasks, pace, calm } = &mut self.stages[stage];
        *calm = (calm.0 + 1, calm.1.max(job));
        if job < *pace && calm.0 < *tasks * CALM_BATCHES {
            return;
        }
        let (_, slowest) = std::mem::replace(calm, (0, Pace::Tiny));
        if std::mem::replace(pace, slowest) != slowest {
            self.count = self.recount();
        }
    }

    fn recount(&self) -> usize {
        let tasks_from = |pace| self.stages.iter().filter(move |it| it.pace >= pace).map(|it| it.tasks);
        let widest = tasks_from(Pace::Tiny).max().unwrap_or(1);
        match tasks_from(Pace::Quick).next() {
            Some(_) => (tasks_from(Pace::Slow).sum::<usize>() + 1).min(widest).max(self.cores),
            None => 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_job_in_each_batch_keeps_a_lane_for_each_task() {
        let mut lanes = Lanes::new(2, [16, 1].into_iter());
        for job in 0..1000 {
            lanes.note(0, if job % 16 == 0 { Pace::Slow } else { Pace::Tiny });
            lanes.note(1, Pace::Tiny);
            assert_eq!(lanes.count(), 16);
        }
        for (pace, count) in [(Pace::Quick, 2), (Pace::Tiny, 1), (Pace::Quick, 2)] {
            (0..300).for_each(|_| lanes.note(0, pace));
            assert_eq!(lanes.count(), count, "{pace:?}");
        }
    }
}
