//! Does one job: one task's turn at one round, on whichever thread has claimed it.

use std::cell::RefCell;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use super::graph::Place;
use super::lanes::Pace;
use super::part::{Publisher, Step, Task};
use super::run::Run;
use super::schedule::Job;
use crate::context::Context;
use crate::exchange::Share;
use crate::fault::{Flow, contain};
use crate::query::Calls;
use crate::sync::lock;

/// It is short, since Linux keeps only 15 bytes of a thread's name.
pub(super) const THREAD_PREFIX: &str = "tri:";

pub(crate) struct Jobs<'r, 'a> {
    pub places: Vec<Place>,
    /// Never contended: the schedule gives a task one job at a time.
    pub tasks: Vec<Vec<Mutex<&'r mut (dyn Task + 'a)>>>,
    /// Empty under a checkpoint, whose thread has them.
    pub publishers: Mutex<Vec<Publisher<'a>>>,
    /// If the batches are DRPC calls.
    pub calls: Option<&'r dyn Calls>,
    pub run: &'r Run,
    /// For each stage, the tasks that run in this process; `tasks` has only those.
    pub locals: Vec<Range<usize>>,
    #[cfg(feature = "cluster")]
    pub peering: crate::cluster::Peering<'a>,
}

impl<'r, 'a> Jobs<'r, 'a> {
    pub fn is_last(&self, job: Job) -> bool {
        job.stage + 1 == self.places.len()
    }

    /// That of the last job of the same stage.
    pub fn pace(&self, job: Job) -> Pace {
        Pace::of(self.run.stage_gauge(job.stage).last_job())
    }

    /// Returns whether the task has sent rows on.
    pub fn perform(&self, job: Job) -> Flow<bool> {
        let Some(calls) = self.calls else { return self.run_task(job) };
        // A call that has failed, or whose caller has gone, passes the stages that are left without a stop.
        let batch = job.round.batch;
        match calls.is_awaited(batch).then(|| self.run_task(job)) {
            Some(Err(fault)) => {
                calls.finish(batch, Err(self.run.failure(fault, None)));
                contain(|| Ok(self.task(job).reset()))?;
            }
            _ if self.is_last(job) => calls.finish(batch, Ok(())),
            _ => {}
        }
        Ok(true)
    }

    fn task(&self, job: Job) -> MutexGuard<'_, &'r mut (dyn Task + 'a)> {
        lock(&self.tasks[job.stage][job.task - self.locals[job.stage].start])
    }

    fn run_task(&self, job: Job) -> Flow<bool> {
        let Job { round, stage, rank, task, active, ending, now } = job;
        let context = Context::new(task, self.places[stage].tasks, round.batch);
        let share = Share::in_process(task, rank, context.tasks, &self.locals[stage]);
        let plain = Step::outside_batches(self.run, now, stage, task, context.tasks);
        let step = Step { context, round, rank, share, active, ending, ..plain };
        let work = || {
            #[cfg(feature = "cluster")]
            self.peering.before_job(&step)?;
            self.task(job).run(&step)?;
            Ok(if self.is_last(job) {
                #[cfg(feature = "cluster")]
                self.peering.after_batch(&step);
                lock(&self.publishers).iter_mut().for_each(|publish| publish(round.batch));
            })
        };
        let result = self.run.running().time(self.run.first_stage + stage, task, || contain(work));
        result.map(|()| step.has_posted.get()).map_err(|fault| fault.within(self.places[stage].op))
    }

    /// Has `top`, `perf` and debuggers show this worker under the name of the stage that it is about to run. For a
    /// quick job that would take longer than the job. Only Linux lets a thread be renamed without `unsafe`.
    pub fn name_thread(&self, job: Job) {
        thread_local! {
            static NAME: RefCell<(Option<File>, usize)> =
                RefCell::new((File::options().write(true).open("/proc/thread-self/comm").ok(), usize::MAX));
        }
        if cfg!(target_os = "linux") && self.pace(job) == Pace::Slow {
            let stage = self.run.first_stage + job.stage;
            NAME.with_borrow_mut(|(file, named)| {
                if let Some(file) = file.as_mut().filter(|_| std::mem::replace(named, stage) != stage) {
                    let name = format!("{THREAD_PREFIX}{}", self.run.running().outline.stages[stage].name);
                    let _ = file.write(&name.as_bytes()[..name.floor_char_boundary(15)]);
                }
            });
        }
    }
}
