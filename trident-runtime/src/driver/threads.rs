//! The threads of a run: one reader for each spout partition, and workers for the tasks.
//!
//! A task is not tied to a thread. A worker that finishes a job takes the next one itself, so a small batch
//! passes through every stage without a hand-over. Workers start when they are needed, and sleep when idle.

use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread::{Builder, Scope, ScopedJoinHandle};
use std::time::Duration;

use crossbeam_channel::Receiver;

use super::control::{Alarm, Run};
use super::jobs::{Jobs, THREAD_PREFIX};
use super::pool::{PATIENCE, Pool};
use super::readers::{Order, Supply};
use super::schedule::{Failure, Schedule};
use super::storing::Storing;
use super::timer::Timer;
use crate::fault::{Fault, Flow, OpId, contain, within};
use crate::spout::source::{Manner, Pump};
use crate::sync::{lock, unpoisoned};

/// How long a paused reader sleeps before it asks again, unless a commit wakes it.
const PAUSE: Duration = Duration::from_millis(20);

const TIDYING_PAUSE: Duration = Duration::from_secs(1);

/// What a reader needs to wait and to be woken.
pub(crate) struct Line<'r> {
    pub run: &'r Run,
    pub alarm: Alarm,
    pub ringing: Receiver<()>,
}

impl<'r> Line<'r> {
    pub fn new(run: &'r Run) -> Self {
        let (alarm, ringing) = run.control.alarm();
        Self { run, alarm, ringing }
    }
}

/// A spout partition with its types erased.
pub(crate) trait Reader<'a>: Send {
    fn op(&self) -> OpId;
    fn manner(&self) -> Manner;
    /// Its partition's name in a checkpoint.
    fn name(&self) -> String;
    /// The process that reads it.
    fn host(&self) -> usize;
    fn check(&mut self, line: &Line<'_>) -> Flow;
    fn resume(&mut self, spout: &str, position: Option<&str>, line: &Line<'_>) -> Flow;
    fn open(&mut self, line: &Line<'_>) -> Flow<Option<Pump<'a>>>;
    fn read(&mut self, line: &Line<'_>) -> Flow<Supply<'a>>;
    fn ack(&mut self, line: &Line<'_>) -> Flow;
    fn close(&mut self, line: &Line<'_>) -> Flow;
}

pub(crate) struct Shared<'r, 'a> {
    pub pool: Mutex<Pool<'a>>,
    call: Condvar,
    pub jobs: Jobs<'r, 'a>,
    /// One for each reader, then the cluster's, the store's, and the timer's.
    pub lines: Vec<Line<'r>>,
    pub run: &'r Run,
}

/// The threads that one thread has started, and joins before it ends.
pub(crate) struct Crew<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    started: Vec<ScopedJoinHandle<'scope, ()>>,
}

impl<'scope, 'env> Crew<'scope, 'env> {
    fn start(&mut self, name: &str, run: &'scope Run, work: impl FnOnce(&mut Self) + Send + 'scope) -> Flow {
        let scope = self.scope;
        let thread = Builder::new().name(name.into()).spawn_scoped(scope, move || {
            run.control.employ_this_thread();
            work(&mut Crew { scope, started: Vec::new() });
        });
        self.started.push(thread.map_err(|error| Fault::new(format!("cannot start a thread: {error}")))?);
        Ok(())
    }
}

impl Drop for Crew<'_, '_> {
    fn drop(&mut self) {
        for thread in self.started.drain(..) {
            // User code is contained, so this is a fault of our own.
            if let Err(panic) = thread.join() {
                std::panic::resume_unwind(panic);
            }
        }
    }
}

/// Opens the spouts, calls `announce`, and runs the schedule to its end, with this thread as a worker.
/// Returns the number of batches of input that were committed.
pub(crate) fn drive<'r, 'a>(
    schedule: Schedule<'a>,
    jobs: Jobs<'r, 'a>,
    readers: Vec<Box<dyn Reader<'a> + 'a>>,
    storing: Option<Storing<'r, 'a>>,
    announce: &mut dyn FnMut(),
) -> Result<u64, Failure> {
    let (run, pool) = (jobs.run, Mutex::new(Pool::new(schedule)));
    let lines = (0..readers.len() + 3).map(|_| Line::new(run)).collect();
    let shared = &Shared { pool, call: Condvar::new(), jobs, lines, run };
    std::thread::scope(|scope| {
        let mut crew = Crew { scope, started: Vec::new() };
        match shared.start(readers, storing, &mut crew) {
            Ok(()) => announce(),
            Err(fault) => {
                shared.update(&mut crew, |schedule| schedule.abort(Failure::outside_batches(fault)))
            }
        }
        shared.work(&mut crew);
        // A follower's threads wait for the leader, which has to hear of a failure first.
        #[cfg(feature = "cluster")]
        if let Some(membership) = &run.cluster {
            membership.call_off(&lock(&shared.pool).schedule);
        }
    });
    let schedule = &mut lock(&shared.pool).schedule;
    schedule.take_failure().map_or(Ok(schedule.input_batches), Err)
}

impl<'a> Shared<'_, 'a> {
    fn timer_line(&self) -> &Line<'_> {
        self.lines.last().expect("the timer has a line")
    }

    fn start_timer<'s>(&'s self, crew: &mut Crew<'s, '_>) -> Flow {
        let manual = {
            let schedule = &lock(&self.pool).schedule;
            if !schedule.keeps_time() || !self.run.seat.leads() {
                return Ok(());
            }
            schedule.clock.manual.clone()
        };
        let mut timer = Timer::new(self.timer_line(), manual);
        crew.start("trident-timer", self.run, move |crew| {
            while let Some(wait) = self.update(crew, |schedule| timer.tick(schedule)) {
                timer.wait(wait);
            }
        })
    }

    fn thread_name(&self, spout: OpId) -> String {
        format!(
            "{THREAD_PREFIX}{}",
            self.run.gauges.sketch.operations[spout].name.as_deref().unwrap_or_default()
        )
    }

    #[cfg(feature = "cluster")]
    pub fn link_line(&self) -> &Line<'_> {
        &self.lines[self.lines.len() - 3]
    }

    pub fn store_line(&self) -> &Line<'_> {
        &self.lines[self.lines.len() - 2]
    }

    fn start_store<'s>(&'s self, mut storing: Storing<'s, 'a>, crew: &mut Crew<'s, '_>) -> Flow {
        #[cfg(feature = "cluster")]
        if let Some(membership) = &self.run.cluster {
            self.start_together(membership, &mut storing)?;
            crew.start("trident-cluster", self.run, |crew| self.listen(membership, crew))?;
            if !self.run.seat.leads() {
                return crew.start("trident-store", self.run, move |crew| {
                    if let Err(fault) = self.commit_when_told(membership, &mut storing) {
                        self.update(crew, |schedule| schedule.abort(Failure::outside_batches(fault)));
                    }
                });
            }
        }
        if self.run.seat.processes == 1 {
            storing.start()?;
        }
        crew.start("trident-store", self.run, move |crew| {
            if let Err(failure) = self.store(&mut storing, crew) {
                self.update(crew, |schedule| schedule.abort(failure));
            }
        })
    }

    fn store<'s>(&'s self, storing: &mut Storing<'_, 'a>, crew: &mut Crew<'s, '_>) -> Result<(), Failure> {
        let mut has_delivered = true;
        loop {
            let (batches, is_over) = {
                let schedule = &lock(&self.pool).schedule;
                (schedule.to_store(), schedule.is_over())
            };
            if is_over {
                return storing.finish().map_err(Failure::outside_batches);
            } else if batches.is_empty() {
                // The next commit records what the sinks have written. If none comes soon, one is made for that.
                let pause = if std::mem::take(&mut has_delivered) { TIDYING_PAUSE } else { Duration::MAX };
                if self.store_line().ringing.recv_timeout(pause).is_err() {
                    storing.finish().map_err(Failure::outside_batches)?;
                } else {
                    has_delivered = pause < Duration::MAX;
                }
                continue;
            }
            has_delivered = true;
            let failure = |fault| Failure { fault, batch: Some(*batches.start()) };
            storing.store(batches.clone()).map_err(failure)?;
            // They are stored whatever the sinks do, so a caller that waits for one must not be told otherwise.
            let delivered = storing.deliver();
            #[cfg(feature = "cluster")]
            let delivered = delivered.and_then(|()| {
                self.run
                    .cluster
                    .iter()
                    .try_for_each(|membership| self.have_followers_commit(membership, *batches.end()))
            });
            self.update(crew, |schedule| schedule.stored(batches.clone().count()));
            delivered.map_err(failure)?;
        }
    }

    fn start<'s>(
        &'s self,
        readers: Vec<Box<dyn Reader<'a> + 'a>>,
        storing: Option<Storing<'s, 'a>>,
        crew: &mut Crew<'s, '_>,
    ) -> Flow {
        // All open before any reads, so that a spout that cannot start leaves the others unread.
        let mut opened = Vec::new();
        let mut result = Ok(());
        for (mut reader, line) in readers.into_iter().zip(&self.lines) {
            match contain(|| within(reader.op(), || reader.open(line))) {
                Ok(pump) => opened.push((reader, pump)),
                Err(fault) => {
                    result = Err(fault);
                    break;
                }
            }
        }
        result = result
            .and_then(|()| storing.map_or(Ok(()), |storing| self.start_store(storing, crew)))
            .and_then(|()| self.start_timer(crew));
        for (index, (mut reader, pump)) in opened.into_iter().enumerate() {
            let op = reader.op();
            let is_here = reader.host() == self.run.seat.process;
            if result.is_err() || !is_here && !self.run.seat.leads() {
                let _ = contain(|| if is_here { reader.close(&self.lines[index]) } else { Ok(()) });
                continue;
            }
            result = crew.start(&self.thread_name(op), self.run, move |crew| {
                let pumping = pump.map_or(Ok(()), |pump| {
                    crew.start("trident-pump", self.run, move |crew| self.pump(op, pump, crew))
                });
                #[cfg(feature = "cluster")]
                if let Some(membership) = self.run.cluster.as_ref().filter(|_| !self.run.seat.leads()) {
                    return self.serve_reader(membership, index, reader, pumping);
                }
                self.read(index, reader, pumping, crew);
            });
        }
        result
    }

    fn pump<'s>(&'s self, op: OpId, mut pump: Pump<'a>, crew: &mut Crew<'s, '_>) {
        // Dropping the pump ends its spout, so a failure is recorded first and is not taken for the end.
        if let Err(fault) = contain(|| within(op, || Ok(pump()))) {
            self.update(crew, |schedule| schedule.fail_reading(fault));
        }
        if let Err(fault) = contain(|| within(op, || Ok(drop(pump)))) {
            self.update(crew, |schedule| schedule.fail_outside_batches(fault));
        }
    }

    fn read<'s>(
        &'s self,
        index: usize,
        mut reader: Box<dyn Reader<'a> + 'a>,
        mut result: Flow,
        crew: &mut Crew<'s, '_>,
    ) {
        let (op, line, mut is_idle) = (reader.op(), &self.lines[index], false);
        loop {
            if let Err(fault) = std::mem::replace(&mut result, Ok(())) {
                self.update(crew, |schedule| schedule.fail_reading(fault));
            }
            let order = self.update(crew, |schedule| schedule.order(index, self.run.control.is_stopping()));
            match order {
                Order::Read if self.run.control.is_stopping() && !reader.manner().drains => {
                    self.update(crew, |schedule| schedule.supply(index, Supply::Ending(self.run.finish())));
                }
                Order::Read => {
                    let supply = contain(|| within(op, || reader.read(line)));
                    let carries = std::mem::replace(&mut is_idle, matches!(supply, Ok(Supply::Idle(_))));
                    result = supply.map(|supply| match supply {
                        Supply::Offered(_) if carries => self.carry(index, supply, crew),
                        _ => self.update(crew, |schedule| schedule.supply(index, supply)),
                    });
                }
                Order::Ack => {
                    if let Err(fault) = contain(|| within(op, || reader.ack(line))) {
                        self.update(crew, |schedule| schedule.fail_outside_batches(fault));
                        break;
                    }
                }
                // The line holds a sender, so this cannot fail.
                Order::Wait => drop(line.ringing.recv()),
                Order::Pause => drop(line.ringing.recv_timeout(PAUSE)),
                Order::Quit => break,
            }
        }
        let closed = contain(|| within(op, || reader.close(line)));
        if let Err(fault) = closed.and(contain(|| within(op, || Ok(drop(reader))))) {
            self.update(crew, |schedule| schedule.fail_outside_batches(fault));
        }
    }

    fn work<'s>(&'s self, crew: &mut Crew<'s, '_>) {
        let mut pool = lock(&self.pool);
        pool.arrive();
        let (mut familiar, mut watched) = (usize::MAX, None);
        loop {
            if let Some(job) = pool.claim(familiar, watched.take()) {
                if !self.jobs.is_last(job) {
                    familiar = job.task;
                }
                self.summon(pool, crew);
                self.jobs.name_thread(job);
                let result = self.jobs.perform(job);
                pool = lock(&self.pool);
                pool.schedule.finish(job, result);
            } else if pool.schedule.is_over() {
                return self.summon(pool, crew);
            } else {
                self.wake_readers(&mut pool.schedule);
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
    fn carry<'s>(&'s self, index: usize, supply: Supply<'a>, crew: &mut Crew<'s, '_>) {
        let mut pool = lock(&self.pool);
        pool.schedule.supply(index, supply);
        let mut carries = pool.schedule.has_fresh_batch();
        while carries && let Some(job) = pool.carry(|job| self.jobs.is_quick(job)) {
            self.summon(pool, crew);
            let result = self.jobs.perform(job);
            pool = lock(&self.pool);
            pool.schedule.finish(job, result);
            carries = self.jobs.is_quick(job);
            pool.is_carrying = false;
        }
        self.summon(pool, crew);
    }

    /// Changes the schedule from outside a worker.
    pub fn update<'s, T>(
        &'s self,
        crew: &mut Crew<'s, '_>,
        change: impl FnOnce(&mut Schedule<'a>) -> T,
    ) -> T {
        let mut pool = lock(&self.pool);
        let result = change(&mut pool.schedule);
        self.summon(pool, crew);
        result
    }

    fn wake_readers(&self, schedule: &mut Schedule<'a>) {
        #[cfg(feature = "cluster")]
        if let Some(membership) = &self.run.cluster {
            std::mem::take(&mut schedule.news)
                .into_iter()
                .for_each(|news| membership.spread(news, schedule, self.run));
            schedule.is_over().then(|| self.link_line().alarm.ring());
        }
        schedule.readers.to_wake.drain(..).for_each(|reader| self.lines[reader].alarm.ring());
        if std::mem::take(&mut schedule.wakes_timer) || schedule.is_over() {
            self.timer_line().alarm.ring();
        }
        let has_batches = schedule.unstored.as_mut().is_some_and(|it| std::mem::take(&mut it.wakes_thread));
        if has_batches || schedule.is_over() {
            self.store_line().alarm.ring();
        }
        if schedule.has_failed() && !self.run.control.is_stopping() {
            self.run.control.stop();
        }
    }

    /// Finds workers for the jobs that are ready, or sends all home, and unlocks.
    fn summon<'s>(&'s self, mut pool: MutexGuard<'_, Pool<'a>>, crew: &mut Crew<'s, '_>) {
        self.wake_readers(&mut pool.schedule);
        let (woken, hired) = pool.summon();
        drop(pool);
        (0..woken).for_each(|_| self.call.notify_one());
        for _ in 0..hired {
            if crew.start("trident-worker", self.run, |crew| self.work(crew)).is_err() {
                // The workers that there are will get to the job.
                lock(&self.pool).arrive();
            }
        }
    }
}
