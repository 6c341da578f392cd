//! The threads of a run, and what they share: a reader for each spout partition, workers for the tasks, and one
//! each for the store and the timer. All of them change the schedule under one lock, and then wake whom that concerns.

mod reading;
#[cfg(feature = "checkpoint")]
mod store;
mod working;

use std::sync::atomic::AtomicU32;
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread::{Builder, Scope, ScopedJoinHandle};
use std::time::Duration;

use crossbeam_channel::{Receiver, never, select_biased};

use self::reading::Desk;
pub(crate) use self::reading::Reader;
use super::control::Alarm;
use super::jobs::Jobs;
use super::pool::Pool;
use super::run::Run;
use super::schedule::{Failure, Schedule};
#[cfg(feature = "checkpoint")]
use super::storing::Storing;
use super::timer::Timer;
use crate::fault::{Fault, Flow};
use crate::sync::lock;

/// What a reader needs to wait and to be woken.
pub(crate) struct Line<'r> {
    pub run: &'r Run,
    pub alarm: Alarm,
    pub ringing: Receiver<()>,
    /// How often the next block is to be halved.
    pub halvings: AtomicU32,
}

impl<'r> Line<'r> {
    pub fn new(run: &'r Run) -> Self {
        let (alarm, ringing) = run.control.alarm();
        Self { run, alarm, ringing, halvings: AtomicU32::new(0) }
    }

    /// Sleeps until the alarm rings or the time is over, and returns whether it rang.
    ///
    /// A plain `recv` would first spin and yield. On a busy machine a thread that has yielded waits for a whole time
    /// slice, where one that sleeps is run when it is woken.
    pub fn wait(&self, timeout: Duration) -> bool {
        // The second arm keeps the macro from making this a `recv`.
        select_biased! {
            recv(self.ringing) -> _ => true,
            recv(never::<()>()) -> _ => false,
            default(timeout) => false,
        }
    }
}

pub(crate) struct Shared<'r, 'a> {
    pub pool: Mutex<Pool<'a>>,
    call: Condvar,
    pub jobs: Jobs<'r, 'a>,
    /// One for each reader, then the cluster's, the store's, and the timer's.
    pub lines: Vec<Line<'r>>,
    desks: Vec<Desk<'a>>,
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
    #[cfg(feature = "checkpoint")] storing: Option<Storing<'r, 'a>>,
    announce: &mut dyn FnMut(),
) -> Result<u64, Failure> {
    let (run, pool) = (jobs.run, Mutex::new(Pool::new(schedule)));
    let lines = (0..readers.len() + 3).map(|_| Line::new(run)).collect();
    let desks = readers.iter().map(|_| Desk::default()).collect();
    let shared = &Shared { pool, call: Condvar::new(), jobs, lines, desks, run };
    std::thread::scope(|scope| {
        let mut crew = Crew { scope, started: Vec::new() };
        match shared.start(
            readers,
            #[cfg(feature = "checkpoint")]
            storing,
            &mut crew,
        ) {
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

    #[cfg(feature = "cluster")]
    pub fn link_line(&self) -> &Line<'_> {
        &self.lines[self.lines.len() - 3]
    }

    pub fn store_line(&self) -> &Line<'_> {
        &self.lines[self.lines.len() - 2]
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

    fn wake_readers(&self, pool: &mut Pool<'a>) {
        let schedule = &mut pool.schedule;
        #[cfg(feature = "cluster")]
        if let Some(membership) = &self.run.cluster {
            std::mem::take(&mut schedule.news)
                .into_iter()
                .for_each(|news| membership.spread(news, schedule, self.run));
            schedule.is_over().then(|| self.link_line().alarm.ring());
        }
        // A worker that is reading looks for more of that next.
        let needs_thread = |reader: &mut usize| pool.reading == 0 || !self.desks[*reader].is_quick();
        schedule
            .readers
            .to_wake
            .extract_if(.., needs_thread)
            .for_each(|reader| self.lines[reader].alarm.ring());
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
        self.wake_readers(&mut pool);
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
