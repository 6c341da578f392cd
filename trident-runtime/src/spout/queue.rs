//! The bounded queue behind `Inbox`, `Feeder`, `Drpc` and `iter`. Senders wait while it is full; the spout takes
//! all that is there at once, so batches are large under load and small without.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use event_listener::Event;

use super::source::{Budget, Read, Reading};
use crate::driver::control::{Alarm, Control};
use crate::error::{BoxError, Error, Result, Unanswered};
use crate::sync::lock;
use crate::wait::{Attempt, How, blocking, until};

/// How long a sender waits for a topology to start reading. Without a limit, forgetting to start one hangs.
const START_DEADLINE: Duration = Duration::from_secs(10);

enum Phase {
    NotStarted,
    Open {
        control: Arc<Control>,
        alarm: Alarm,
    },
    Ended,
    /// Another process of a cluster reads this spout.
    Elsewhere,
}

struct Inner<T> {
    rows: Vec<T>,
    budget: Budget<T>,
    cost: usize,
    phase: Phase,
    senders: usize,
    /// Whether the spout found nothing, and has not been woken since.
    spout_waits: bool,
}

struct Queue<T> {
    inner: Mutex<Inner<T>>,
    /// Notified when rows are taken or the phase changes.
    changed: Event,
    filler: Filler,
}

/// Who sends the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Filler {
    /// Any thread. A stop refuses new rows. The topology's own threads may not wait, since room may depend on them.
    Application,
    /// The spout's own pump. It may wait, is refused only once the run has failed, and ends by itself.
    Pump,
}

impl<T> Inner<T> {
    /// The alarm to ring once the lock is released: the spout would otherwise wake only to wait for that.
    #[inline]
    fn spout_to_wake(&mut self) -> Option<Alarm> {
        match &self.phase {
            Phase::Open { alarm, .. } if std::mem::take(&mut self.spout_waits) => Some(alarm.clone()),
            _ => None,
        }
    }

    #[inline]
    fn has_room(&self) -> bool {
        self.cost < Budget::<T>::BYTES
    }

    #[inline]
    fn push(&mut self, row: T) {
        self.cost += self.budget.cost(&row);
        self.rows.push(row);
    }

    fn is_own_thread(&self) -> bool {
        matches!(&self.phase, Phase::Open { control, .. } if control.employs_this_thread())
    }
}

/// The sending end. The spout ends when the last one is dropped.
pub(crate) struct Sender<T>(Arc<Queue<T>>);

impl<T> Sender<T> {
    pub fn new(filler: Filler) -> Self {
        let inner = Inner {
            rows: Vec::new(),
            budget: Budget { weigh: |_| 0 },
            cost: 0,
            phase: Phase::NotStarted,
            senders: 1,
            spout_waits: false,
        };
        Self(Arc::new(Queue { inner: Mutex::new(inner), changed: Event::new(), filler }))
    }

    pub fn taker(&self) -> Taker<T> {
        let mut inner = lock(&self.0.inner);
        if matches!(inner.phase, Phase::Ended | Phase::Elsewhere) {
            inner.phase = Phase::NotStarted;
        }
        Taker { queue: self.0.clone(), is_open: false, taken: VecDeque::new() }
    }

    /// Waits, for as long as rows are accepted, until `is_ready`; then calls `add`.
    #[inline]
    async fn add(
        &self,
        how: How,
        deadline: Option<Instant>,
        is_ready: impl Fn(&Inner<T>) -> bool,
        add: impl FnOnce(&mut Inner<T>),
    ) -> Result<()> {
        let (mut add, mut start_deadline) = (Some(add), None);
        let added = until(how, &self.0.changed, || {
            let inner = &mut *lock(&self.0.inner);
            let accepts = match &inner.phase {
                Phase::NotStarted => true,
                Phase::Open { control, .. } => self.0.filler == Filler::Pump || control.accepts_input(),
                Phase::Ended => false,
                Phase::Elsewhere => return Attempt::Done(Err(Error::new(Unanswered::Elsewhere))),
            };
            if !accepts {
                return Attempt::Done(Err(Error::new(Unanswered::Stopped)));
            }
            if is_ready(inner) {
                add.take().expect("it is done after this")(inner);
                return Attempt::Done(Ok(inner.spout_to_wake()));
            }
            let now = Instant::now();
            let start = matches!(inner.phase, Phase::NotStarted)
                .then(|| *start_deadline.get_or_insert(now + START_DEADLINE))
                .map(|start| deadline.map_or(start, |deadline| deadline.min(start)));
            Attempt::Done(Err(match start.or(deadline) {
                _ if self.0.filler == Filler::Application && inner.is_own_thread() => {
                    Error::new("a topology cannot wait for its own input to be taken")
                }
                Some(at) if at <= now && start.is_some() => Error::new(Unanswered::NotStarted),
                Some(at) if at <= now => Error::new(Unanswered::TimedOut),
                deadline => return Attempt::Wait(deadline),
            }))
        });
        Ok(added.await?.iter().for_each(Alarm::ring))
    }

    #[inline]
    pub async fn send(&self, how: How, row: T) -> Result<()> {
        self.add(how, None, Inner::has_room, |inner| inner.push(row)).await
    }

    /// The same for a row whose sender will wait for an answer, which takes a topology that is not its own.
    pub async fn ask(&self, how: How, row: T, deadline: Option<Instant>) -> Result<()> {
        let is_ready =
            |it: &Inner<T>| matches!(it.phase, Phase::Open { .. }) && !it.is_own_thread() && it.has_room();
        self.add(how, deadline, is_ready, |inner| inner.push(row)).await
    }

    /// Moves all of `rows` in, which together have this cost.
    pub fn send_all(&self, rows: &mut Vec<T>, cost: usize) -> Result<()> {
        blocking(self.add(How::Blocking, None, Inner::has_room, |inner| {
            inner.cost += cost;
            inner.rows.append(rows);
        }))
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
        if inner.senders == 0 {
            inner.spout_to_wake().iter().for_each(Alarm::ring);
        }
    }
}

/// The spout's end. Dropping it fails the senders that wait, until another one opens.
pub(crate) struct Taker<T> {
    queue: Arc<Queue<T>>,
    is_open: bool,
    /// What `take_one` has yet to give.
    taken: VecDeque<T>,
}

impl<T> Taker<T> {
    /// Senders hear of it once this is dropped.
    pub fn cede(&mut self) {
        let mut inner = lock(&self.queue.inner);
        if matches!(inner.phase, Phase::NotStarted) {
            inner.phase = Phase::Elsewhere;
        }
    }

    pub fn open<Row>(&mut self, reading: &Reading<'_, Row>, budget: Budget<T>) -> Result<(), BoxError> {
        let mut inner = lock(&self.queue.inner);
        if matches!(inner.phase, Phase::Open { .. }) {
            return Err("another spout reads it already; a stream can be used many times".into());
        }
        inner.phase =
            Phase::Open { control: reading.line.run.control.clone(), alarm: reading.line.alarm.clone() };
        inner.budget = budget;
        self.is_open = true;
        drop(inner);
        self.queue.changed.notify(usize::MAX);
        Ok(())
    }

    /// Swaps everything into the empty `rows`, or else waits a while.
    pub fn take<Row>(&mut self, rows: &mut Vec<T>, reading: &Reading<'_, Row>) -> Read {
        let mut inner = lock(&self.queue.inner);
        if inner.rows.is_empty() {
            let is_closed =
                self.queue.filler == Filler::Application && !reading.line.run.control.accepts_input();
            if inner.senders == 0 || is_closed {
                return Read::End;
            }
            inner.spout_waits = true;
            drop(inner);
            reading.sleep(Duration::MAX);
            inner = lock(&self.queue.inner);
        }
        std::mem::swap(rows, &mut inner.rows);
        inner.cost = 0;
        drop(inner);
        if rows.is_empty() {
            return Read::Idle;
        }
        self.queue.changed.notify(usize::MAX);
        Read::Block
    }

    /// The same for a spout that makes a batch of each item. `Err` is what its `read` is to say.
    pub fn take_one<Row>(&mut self, reading: &Reading<'_, Row>) -> Result<T, Read> {
        let mut more = Vec::new();
        let read = if self.taken.is_empty() { self.take(&mut more, reading) } else { Read::Block };
        self.taken.extend(more);
        self.taken.pop_front().ok_or(read)
    }
}

impl<T> Drop for Taker<T> {
    fn drop(&mut self) {
        let mut inner = lock(&self.queue.inner);
        // After a failure there may be rows left. They are dropped outside the lock: that is user code.
        let mut left = Vec::new();
        if self.is_open {
            (left, inner.cost) = (std::mem::take(&mut inner.rows), 0);
        }
        if self.is_open || matches!(inner.phase, Phase::NotStarted) {
            inner.phase = Phase::Ended;
        }
        drop(inner);
        self.queue.changed.notify(usize::MAX);
        drop(left);
    }
}
