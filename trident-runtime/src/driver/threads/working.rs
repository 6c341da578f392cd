//! The threads that do jobs.
//!
//! A task is not tied to a thread. A worker that finishes a job takes the next one itself, so a small batch
//! passes through every stage without a hand-over. Workers start when they are needed, and sleep when idle.

use super::{Crew, Shared};
use crate::driver::lanes::Pace;
use crate::driver::pool::{PATIENCE, Pool};
use crate::driver::readers::Supply;
use crate::driver::schedule::Job;
use crate::sync::{lock, unpoisoned};

impl<'a> Shared<'_, 'a> {
    pub(super) fn work<'s>(&'s self, crew: &mut Crew<'s, '_>) {
        let mut pool = lock(&self.pool);
        pool.arrive();
        let (mut familiar, mut watched) = (usize::MAX, None);
        loop {
            let to_wake = &mut pool.schedule.readers.to_wake;
            if let Some(index) = to_wake.iter().position(|&reader| self.desks[reader].is_quick()) {
                let reader = to_wake.remove(index);
                pool.reading += 1;
                self.summon(pool, crew);
                self.read_on_worker(reader, crew);
                pool = lock(&self.pool);
                pool.reading -= 1;
            } else if let Some(job) = pool.claim(familiar, watched.take()) {
                if !self.jobs.is_last(job) {
                    familiar = job.task;
                }
                self.summon(pool, crew);
                self.jobs.name_thread(job);
                let result = self.jobs.perform(job);
                pool = lock(&self.pool);
                pool.finish(job, result, self.jobs.pace(job));
            } else if pool.schedule.is_over() {
                return self.summon(pool, crew);
            } else {
                self.wake_readers(&mut pool);
                let watches;
                (watches, watched) = pool.sleep();
                let uncalled = |pool: &mut Pool<'a>| pool.calls == 0;
                pool = match watches {
                    true => unpoisoned(self.call.wait_timeout_while(pool, PATIENCE, uncalled)).0,
                    false => unpoisoned(self.call.wait_while(pool, uncalled)),
                };
                let was_called = pool.calls > 0;
                pool.wake(watches);
                watched = watched.filter(|_| !was_called);
            }
        }
    }

    /// Hands a live reader's block to the schedule, and takes its batch through the stages if that is quick.
    pub(super) fn carry<'s>(&'s self, index: usize, supply: Supply<'a>, crew: &mut Crew<'s, '_>) {
        let mut pool = lock(&self.pool);
        pool.schedule.supply(index, supply);
        let mut carries = pool.schedule.has_fresh_batch();
        // Only its own: other readers' batches could keep it from reading for good.
        let round = pool.schedule.first_job().map(|job| job.round);
        let suits = |job: Job| Some(job.round) == round && self.jobs.pace(job) < Pace::Slow;
        while carries && let Some(job) = pool.carry(suits) {
            self.summon(pool, crew);
            let result = self.jobs.perform(job);
            pool = lock(&self.pool);
            let pace = self.jobs.pace(job);
            pool.finish(job, result, pace);
            carries = pace < Pace::Slow;
            pool.is_carrying = false;
        }
        self.summon(pool, crew);
    }
}
