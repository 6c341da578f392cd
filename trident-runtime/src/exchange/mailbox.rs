//! Parcels on their way to a stage's tasks. Posting never blocks; `max_pending` bounds what can pile up.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::driver::graph::Place;
use crate::driver::part::{Part, Step, TaskPart};
use crate::fault::{Flow, within};
use crate::field::{Chunk, KeyKind, Kind};
use crate::sync::lock;
use crate::table::KeyedRows;

/// What one task sends another for one round. Emptied ones are used again.
pub trait Parcel: Default + Send + Sync {
    fn is_empty(&self) -> bool;
    fn clear(&mut self);
}

impl<R: Kind> Parcel for Chunk<R> {
    fn is_empty(&self) -> bool {
        self.is_empty()
    }
    fn clear(&mut self) {
        self.clear();
    }
}

impl<K: KeyKind, R: Kind> Parcel for KeyedRows<K, R> {
    fn is_empty(&self) -> bool {
        self.is_empty()
    }
    fn clear(&mut self) {
        self.clear();
    }
}

impl<T: Send + Sync> Parcel for Vec<T> {
    fn is_empty(&self) -> bool {
        self.is_empty()
    }
    fn clear(&mut self) {
        self.clear();
    }
}

/// Which tasks get a sender's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// Every task sees all parcels, and reads its own slice of the whole.
    Slices,
    /// The same within each process of a cluster, if every process has tasks.
    LocalSlices,
    Broadcast,
    Global,
    BatchGlobal,
    /// The task with the sender's index.
    Forward,
    /// The sender fills one parcel for each task.
    Addressed,
}

/// One task's contiguous part of something that several share.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    pub(crate) rank: usize,
    pub(crate) tasks: usize,
}

impl Share {
    pub(crate) const WHOLE: Self = Self { rank: 0, tasks: 1 };

    /// The share of the task with this rank, if only the tasks `local` take part.
    pub(crate) fn in_process(task: usize, rank: usize, tasks: usize, local: &Range<usize>) -> Self {
        if local.len() == tasks {
            return Self { rank, tasks };
        }
        let is_before = |&other: &usize| (other + tasks + rank - task) % tasks < rank;
        Self { rank: local.clone().filter(is_before).count(), tasks: local.len() }
    }

    /// This task's part of `0..len`. Parts differ by at most one in length, and the first are the longer.
    #[inline]
    pub fn of(self, len: usize) -> Range<usize> {
        let start = |rank: usize| rank * (len / self.tasks) + rank.min(len % self.tasks);
        start(self.rank)..start(self.rank + 1)
    }
}

/// A parcel's place in the order of reading: its round, which input of the stage it is, and its sender's rank.
pub(crate) type Postmark = (u64, usize, usize);

pub struct Mailbox<P> {
    pub(crate) place: Place,
    pub(crate) route: Route,
    /// Each in order.
    inboxes: Vec<Mutex<Vec<(Postmark, Arc<P>)>>>,
    /// Emptied parcels, by the task that read them alone: they are still in its core's cache, and writing to
    /// what another core holds is slow. Those that several tasks read count as task 0's.
    spare: Vec<Mutex<Vec<P>>>,
    #[cfg(feature = "cluster")]
    pub(crate) wire: std::sync::OnceLock<crate::cluster::Wire<P>>,
}

impl<P: Parcel> Mailbox<P> {
    pub(crate) fn new(place: Place, route: Route) -> Arc<Self> {
        let inboxes = (0..place.tasks).map(|_| Mutex::default()).collect();
        Arc::new(Self {
            place,
            route,
            inboxes,
            spare: (0..place.tasks).map(|_| Mutex::default()).collect(),
            #[cfg(feature = "cluster")]
            wire: Default::default(),
        })
    }

    /// An empty parcel for rows that `task` will read.
    pub(crate) fn fresh(&self, task: usize) -> P {
        lock(self.spares_of(task)).pop().unwrap_or_default()
    }

    fn spares_of(&self, task: usize) -> &Mutex<Vec<P>> {
        let is_shared = matches!(self.route, Route::Slices | Route::LocalSlices | Route::Broadcast);
        &self.spare[if is_shared { 0 } else { task }]
    }

    /// The tasks that get the parcel with this index from the sender that runs `step`.
    fn addressees(&self, step: &Step<'_>, index: usize) -> Range<usize> {
        let only = |task: usize| task..task + 1;
        match self.route {
            Route::Slices | Route::LocalSlices | Route::Broadcast => 0..self.place.tasks,
            Route::Global => only(0),
            Route::BatchGlobal => only((step.context.batch % self.place.tasks as u64) as usize),
            Route::Forward => only(step.context.task),
            Route::Addressed => only(index),
        }
    }

    /// The part of all parcels that the task which runs `step` is to read.
    pub(crate) fn share(&self, step: &Step<'_>) -> Share {
        #[cfg(feature = "cluster")]
        if self.wire.get().is_some_and(|wire| wire.stays_here) {
            return step.share;
        }
        match self.route {
            Route::Slices | Route::LocalSlices => Share { rank: step.rank, tasks: step.context.tasks },
            _ => Share::WHOLE,
        }
    }

    /// Whether rows without a key would go to the task that runs `step`.
    pub(crate) fn may_reach(&self, step: &Step<'_>) -> bool {
        self.addressees(step, 0).contains(&step.context.task)
    }

    pub(crate) fn post(&self, tasks: Range<usize>, postmark: Postmark, parcel: P) {
        let copies = std::iter::repeat_n(Arc::new(parcel), tasks.len());
        for (inbox, parcel) in self.inboxes[tasks].iter().zip(copies) {
            let inbox = &mut *lock(inbox);
            inbox.insert(inbox.partition_point(|(other, _)| *other < postmark), (postmark, parcel));
        }
    }

    /// This task's parcels up to this round, in order. Those of an earlier batch, which is a DRPC call that it has
    /// skipped, are dropped.
    pub(crate) fn collect(&self, step: &Step<'_>) -> Vec<(Postmark, Arc<P>)> {
        let inbox = &mut *lock(&self.inboxes[step.context.task]);
        let [first, end] = [step.round.first, step.round.number + 1].map(|round| Self::before(inbox, round));
        inbox.drain(..end).skip(first).collect()
    }

    fn before(inbox: &[(Postmark, Arc<P>)], round: u64) -> usize {
        inbox.partition_point(|(postmark, _)| postmark.0 < round)
    }

    /// The same, and leaves them where they are.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn peek(&self, step: &Step<'_>, read: impl FnMut(&P) -> Flow) -> Flow {
        let inbox = lock(&self.inboxes[step.context.task]);
        let parcels = inbox[..Self::before(&inbox, step.round.number + 1)].to_vec();
        drop(inbox);
        parcels.iter().map(|(_, parcel)| &**parcel).try_for_each(read)
    }

    /// Keeps the parcel's buffers, if no other task still reads it.
    pub(crate) fn recycle(&self, step: &Step<'_>, parcel: Arc<P>) {
        if let Some(parcel) = Arc::into_inner(parcel) {
            self.keep(step.context.task, parcel);
        }
    }

    pub(crate) fn keep(&self, task: usize, mut parcel: P) {
        parcel.clear();
        lock(self.spares_of(task)).push(parcel);
    }

    /// Reads this task's parcels, in order, where each went to one task alone.
    #[inline(always)]
    pub(crate) fn take_all(&self, step: &Step<'_>, read: impl FnOnce(&mut [P]) -> Flow) -> Flow {
        let own = |(_, parcel)| Arc::into_inner(parcel).expect("the parcel has one addressee");
        let mut parcels: Vec<P> = self.collect(step).into_iter().map(own).collect();
        read(&mut parcels)?;
        parcels.into_iter().for_each(|parcel| self.keep(step.context.task, parcel));
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn take_each(&self, step: &Step<'_>, mut read: impl FnMut(&mut P) -> Flow) -> Flow {
        self.take_all(step, |parcels| {
            for parcel in parcels {
                read(parcel)?;
            }
            Ok(())
        })
    }
}

/// The parcels that one task is filling.
pub struct Outbox<P> {
    pub(crate) mailbox: Arc<Mailbox<P>>,
    input: usize,
    /// One for each task if the route is addressed; otherwise one.
    pub(crate) parcels: Vec<P>,
}

impl<P: Parcel> Outbox<P> {
    pub(crate) fn new(mailbox: Arc<Mailbox<P>>, input: usize) -> Self {
        let count = if mailbox.route == Route::Addressed { mailbox.place.tasks } else { 1 };
        // Each row changes a parcel's length, so no other task's may follow in the same cache line.
        let mut parcels = Vec::with_capacity(count + 128 / size_of::<P>().max(1) + 1);
        parcels.resize_with(count, P::default);
        Self { mailbox, input, parcels }
    }
}

impl<P: Parcel> TaskPart for Outbox<P> {
    fn flush(&mut self, step: &Step<'_>) -> Flow {
        within(self.mailbox.place.op, || {
            for (index, parcel) in
                self.parcels.iter_mut().enumerate().filter(|(_, parcel)| !parcel.is_empty())
            {
                step.has_posted.set(true);
                let addressees = self.mailbox.addressees(step, index);
                #[cfg(feature = "cluster")]
                let addressees = match self.mailbox.send_abroad(step, addressees, self.input, parcel)? {
                    here if here.is_empty() => {
                        parcel.clear();
                        continue;
                    }
                    here => here,
                };
                let parcel = std::mem::replace(parcel, self.mailbox.fresh(addressees.start));
                self.mailbox.post(addressees, (step.round.number, self.input, step.rank), parcel);
            }
            Ok(())
        })
    }

    fn reset(&mut self) {
        self.parcels.fill_with(P::default);
    }
}

/// The part of a sending stage that leads to a mailbox. Each task fills it through an `O`.
pub struct Inlet<P, O = Outbox<P>> {
    mailbox: Arc<Mailbox<P>>,
    input: usize,
    outlet: PhantomData<fn() -> O>,
}

impl<P, O> Inlet<P, O> {
    pub(crate) fn new(mailbox: &Arc<Mailbox<P>>, input: usize) -> Self {
        Self { mailbox: mailbox.clone(), input, outlet: PhantomData }
    }
}

impl<P: Parcel, O: TaskPart + From<Outbox<P>>> Part for Inlet<P, O> {
    type Task = O;

    fn open(&mut self, _step: &Step<'_>) -> Flow<O> {
        Ok(Outbox::new(self.mailbox.clone(), self.input).into())
    }
}
