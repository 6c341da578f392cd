//! How many workers run, sleep or have to start. Like the schedule, it is a state machine without threads.
//!
//! As many jobs run at once as there are [`Lanes`]. But a job may block, so while jobs wait, one more worker keeps
//! watch, and takes the first of them if it has not moved for a while.
//!
//! Waking a thread costs more than a small batch does. So a reader that has been idle, or that empties a queue, *carries*
//! its batch through the stages itself, for as long as their jobs are quick, and the workers only keep watch.

use std::sync::LazyLock;
use std::time::Duration;

use super::lanes::{Lanes, Pace};
use super::schedule::{Job, Schedule};
use crate::fault::Flow;

/// How long a job waits for a lane before it gets a worker anyway.
pub(crate) const PATIENCE: Duration = Duration::from_millis(10);

pub(crate) struct Pool<'a> {
    pub schedule: Schedule<'a>,
    lanes: Lanes,
    /// Workers that wait and have not been called.
    sleeping: usize,
    /// Workers that have been called or started, and have not yet looked for a job.
    coming: usize,
    /// Workers that are reading a spout. Each takes a lane.
    pub reading: usize,
    /// Calls that no sleeping worker has answered yet.
    pub calls: usize,
    /// Whether one of the sleeping workers keeps watch.
    watched: bool,
    /// Whether a reader is running a job of its own batch.
    pub is_carrying: bool,
    /// Whether a batch has been carried since the last watch began. More are likely to follow, so the watch goes
    /// on, and nobody has to be woken for each.
    has_carried: bool,
}

impl<'a> Pool<'a> {
    /// A pool whose first worker is coming.
    pub fn new(schedule: Schedule<'a>) -> Self {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        Self {
            lanes: Lanes::new(*CORES, schedule.places().iter().map(|place| place.tasks)),
            schedule,
            sleeping: 0,
            coming: 1,
            reading: 0,
            calls: 0,
            watched: false,
            is_carrying: false,
            has_carried: false,
        }
    }

    /// A worker that was started is here, or will never be.
    pub fn arrive(&mut self) {
        self.coming -= 1;
    }

    /// A job has ended.
    pub fn finish(&mut self, job: Job, result: Flow<bool>, pace: Pace) {
        self.lanes.note(job.stage, pace);
        self.schedule.finish(job, result);
    }

    fn free_lanes(&self) -> usize {
        let is_carried = self.is_carrying && self.schedule.pending_rounds() == 1;
        if is_carried {
            0
        } else {
            self.lanes.count().saturating_sub(self.schedule.running_jobs() + self.reading)
        }
    }

    /// The next job for the reader that carries a batch, or else `None`, and the workers take over.
    pub fn carry(&mut self, suits: impl FnOnce(Job) -> bool) -> Option<Job> {
        self.is_carrying =
            self.schedule.pending_rounds() == 1 && self.schedule.first_job().is_some_and(suits);
        self.has_carried |= self.is_carrying;
        self.is_carrying.then(|| self.schedule.take_job(None)).flatten()
    }

    /// A job for a worker whose last was of the task `familiar`, and who saw `watched` wait all its watch.
    pub fn claim(&mut self, familiar: usize, watched: Option<Job>) -> Option<Job> {
        if self.free_lanes() > 0 {
            self.schedule.take_job(Some(familiar))
        } else {
            let stuck = watched.filter(|job| Some(*job) == self.schedule.first_job())?;
            self.lanes.note(stuck.stage, Pace::Slow);
            self.schedule.take_job(None)
        }
    }

    /// A worker goes to sleep. Returns whether it is to keep watch, and the job that waits now.
    pub fn sleep(&mut self) -> (bool, Option<Job>) {
        self.sleeping += 1;
        let job = self.schedule.first_job();
        let watches = !self.watched && (std::mem::take(&mut self.has_carried) || job.is_some());
        self.watched |= watches;
        (watches, job.filter(|_| watches))
    }

    /// A worker wakes, because it was called or because its watch is over.
    pub fn wake(&mut self, was_watching: bool) {
        self.watched &= !was_watching;
        if self.calls > 0 {
            self.calls -= 1;
            self.coming -= 1;
        } else {
            self.sleeping -= 1;
        }
    }

    /// How many sleeping workers to call, and how many to start.
    pub fn summon(&mut self) -> (usize, usize) {
        let (ready, free) = (self.schedule.ready_jobs(), self.free_lanes());
        let wanted = match self.schedule.is_over() {
            true => self.sleeping,
            false => {
                (ready.min(free) + usize::from(ready > free && !self.watched)).saturating_sub(self.coming)
            }
        };
        let called = wanted.min(self.sleeping);
        self.sleeping -= called;
        self.calls += called;
        self.coming += wanted;
        (called, wanted - called)
    }
}
