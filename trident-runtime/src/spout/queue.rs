//! The bounded queue behind `Inbox`, `Feeder` and `iter`. Senders wait while it is full; the spout takes all
//! that is there at once, so batches are large under load and small without.

use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use super::source::{Budget, Read, Reading};
use crate::driver::control::{Alarm, Control};
use crate::error::{BoxError, Error, Result};
use crate::sync::{lock, unpoisoned};

/// How long a sender waits for a topology to start reading. Without a limit, forgetting to start one hangs.
const START_DEADLINE: Duration = Duration::from_secs(10);

enum Phase {
    NotStarted,
    Open { control: Arc<Control>, alarm: Alarm },
    Ended,
}

struct Inner<T> {
    rows: Vec<T>,
    budget: Budget<T>,
    cost: usize,
    phase: Phase,
    senders: usize,
    /// Whether the spout found nothing, and has not been woken since.
    spout_waits: bool,
    senders_wait: bool,
}

struct Queue<T> {
    inner: Mutex<Inner<T>>,
    /// Signalled when rows are taken or the phase changes.
    changed: Condvar,
    filler: Filler,
}

/// Who sends the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filler {
    /// Any thread. A stop refuses new rows. The topology's own threads may not wait, since room may depend on them.
    Application,
    /// The spout's own pump. It may wait, is refused only once the run has failed, and ends by itself.
    Pump,
}

impl<T> Inner<T> {
    fn wake_spout(&mut self) {
        if let (true, Phase::Open { alarm, .. }) = (std::mem::take(&mut self.spout_waits), &self.phase) {
            alarm.ring();
        }
    }

    fn refuse_own_thread(&self) -> Result<()> {
        match &self.phase {
            Phase::Open { control, .. } if control.employs_this_thread() => {
                Err(Error::new("a topology cannot wait for its own input to be taken"))
            }
            _ => Ok(()),
        }
    }
}

/// The sending end. The spout ends when the last one is dropped.
pub(super) struct Sender<T>(Arc<Queue<T>>);

impl<T> Sender<T> {
    pub fn new(filler: Filler) -> Self {
        let inner = Inner {
            rows: Vec::new(),
            budget: Budget { weigh: |_| 0 },
            cost: 0,
            phase: Phase::NotStarted,
            senders: 1,
            spout_waits: false,
            senders_wait: false,
        };
        Self(Arc::new(Queue { inner: Mutex::new(inner), changed: Condvar::new(), filler }))
    }

    pub fn taker(&self) -> Taker<T> {
        let mut inner = lock(&self.0.inner);
        if matches!(inner.phase, Phase::Ended) {
            inner.phase = Phase::NotStarted;
        }
        Taker { queue: self.0.clone(), is_open: false }
    }

    /// Waits until `ready`, for as long as rows are accepted.
    #[inline]
    fn wait_until(&self, ready: impl Fn(&Inner<T>) -> bool) -> Result<MutexGuard<'_, Inner<T>>> {
        let mut inner = lock(&self.0.inner);
        loop {
            let accepts = match &inner.phase {
                Phase::NotStarted => true,
                Phase::Open { control, .. } => self.0.filler == Filler::Pump || control.accepts_input(),
                Phase::Ended => false,
            };
            if !accepts {
                return Err(Error::new("the topology has stopped, and takes no more rows"));
            }
            if ready(&inner) {
                return Ok(inner);
            }
            if self.0.filler == Filler::Application {
                inner.refuse_own_thread()?;
            }
            inner.senders_wait = true;
            if !matches!(inner.phase, Phase::NotStarted) {
                inner = unpoisoned(self.0.changed.wait(inner));
                continue;
            }
            let not_started = |inner: &mut Inner<T>| matches!(inner.phase, Phase::NotStarted);
            let (guard, waited) =
                unpoisoned(self.0.changed.wait_timeout_while(inner, START_DEADLINE, not_started));
            if waited.timed_out() {
                return Err(Error::new(
                    "no topology reads this spout: `spawn` it first, or `run` it on another thread",
                ));
            }
            inner = guard;
        }
    }

    /// Waits until a topology reads the queue, unless this thread is one of that topology's.
    pub fn await_reader(&self) -> Result<()> {
        self.wait_until(|inner| matches!(inner.phase, Phase::Open { .. }))?.refuse_own_thread()
    }

    #[inline]
    pub fn send(&self, row: T) -> Result<()> {
        let mut inner = self.wait_until(|inner| inner.cost < Budget::<T>::BYTES)?;
        inner.cost += inner.budget.cost(&row);
        inner.rows.push(row);
        inner.wake_spout();
        Ok(())
    }

    /// Moves all of `rows` in, which together have this cost.
    pub fn send_all(&self, rows: &mut Vec<T>, cost: usize) -> Result<()> {
        let mut inner = self.wait_until(|inner| inner.cost < Budget::<T>::BYTES)?;
        inner.cost += cost;
        inner.rows.append(rows);
        inner.wake_spout();
        Ok(())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        lock(&self.0.inner).senders += 1;
        Self(self.0.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let mut inner = lock(&self.0.inner);
        inner.senders -= 1;
        inner.wake_spout();
    }
}

/// The spout's end. Dropping it fails the senders that wait, until another one opens.
pub(super) struct Taker<T> {
    queue: Arc<Queue<T>>,
    is_open: bool,
}

impl<T> Taker<T> {
    pub fn open<Row>(&mut self, reading: &Reading<'_, Row>, budget: Budget<T>) -> Result<(), BoxError> {
        let mut inner = lock(&self.queue.inner);
        if matches!(inner.phase, Phase::Open { .. }) {
            return Err("another spout reads it already; a stream can be used many times".into());
        }
        inner.phase =
            Phase::Open { control: reading.line.run.control.clone(), alarm: reading.line.alarm.clone() };
        inner.budget = budget;
        self.is_open = true;
        self.queue.changed.notify_all();
        Ok(())
    }

    /// Swaps everything into the empty `rows`, or else waits a while.
    pub fn take<Row>(&mut self, rows: &mut Vec<T>, reading: &Reading<'_, Row>) -> Read {
        let mut inner = lock(&self.queue.inner);
        if !inner.rows.is_empty() {
            std::mem::swap(rows, &mut inner.rows);
            inner.cost = 0;
            if std::mem::take(&mut inner.senders_wait) {
                self.queue.changed.notify_all();
            }
            return Read::Block;
        }
        if inner.senders == 0
            || (self.queue.filler == Filler::Application && !reading.line.run.control.accepts_input())
        {
            return Read::End;
        }
        inner.spout_waits = true;
        drop(inner);
        reading.sleep(Duration::MAX);
        Read::Idle
    }
}

impl<T> Drop for Taker<T> {
    fn drop(&mut self) {
        let mut inner = lock(&self.queue.inner);
        if self.is_open {
            // After a failure there may be rows left. They are dropped outside the lock: that is user code.
            let left = std::mem::take(&mut inner.rows);
            (inner.phase, inner.cost) = (Phase::Ended, 0);
            self.queue.changed.notify_all();
            drop(inner);
            drop(left);
        } else if matches!(inner.phase, Phase::NotStarted) {
            inner.phase = Phase::Ended;
            self.queue.changed.notify_all();
        }
    }
}
