//! A topology's claim on a state: it shares the contents out among the tasks, and publishes their changes.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::committed::{Committed, Contents};
use super::ttl::Ttl;
use super::working::Handover;
use super::{State, Working};
use crate::driver::graph::Place;
use crate::driver::keeper::{Keeper, Wishes};
use crate::driver::part::{Hooks, Step};
use crate::fault::{Fault, Flow, within};
use crate::field::KeyKind;
use crate::hash::owner;
use crate::sync::{lock, unpoisoned};
use crate::table::Table;
use crate::time::nanos;

/// Converts between what a writer keeps for a key and what readers get.
pub(crate) struct Codec<Acc, V> {
    pub value: fn(&Acc) -> V,
    pub resume: fn(V) -> Option<Acc>,
    /// Brings the handles' copy of a key up to date, from what the writer handed over for it.
    pub apply: fn(&mut Acc, Acc),
}

pub(crate) struct Writer<K: KeyKind, Acc, V> {
    place: Place,
    pub(super) state: State<K::Owned, V>,
    pub(super) codec: Codec<Acc, V>,
    /// Whether a checkpoint covers it.
    pub(super) is_stored: bool,
    /// Each task's start, from `register` until it opens.
    starts: Vec<Option<Working<K, Acc>>>,
}

#[cfg(feature = "cluster")]
impl<K: KeyKind, Acc, V> Writer<K, Acc, V> {
    pub fn ttl(&self) -> Option<Duration> {
        *lock(&self.state.0.ttl)
    }
}

/// The right to write a state, until it is dropped.
struct Claim<K, V>(State<K, V>);

impl<K, V> Drop for Claim<K, V> {
    fn drop(&mut self) {
        self.0.0.has_writer.store(false, Ordering::Release);
    }
}

impl<K: KeyKind, Acc: Clone + Send + Sync + 'static, V: 'static> Writer<K, Acc, V> {
    pub fn new(place: Place, state: State<K::Owned, V>, codec: Codec<Acc, V>) -> Self {
        Self { place, state, codec, is_stored: false, starts: Vec::new() }
    }

    pub fn register(&mut self, hooks: &mut Hooks<'_>) -> Flow {
        within(self.place.op, || {
            if self.state.0.has_writer.swap(true, Ordering::Acquire) {
                return Err(Fault::new(format!("the state {:?} has another writer", self.state.name())));
            }
            let claim = Claim(self.state.clone());
            let is_clustered = hooks.run.seat.processes > 1;
            if self.state.0.seat.get().is_some() || is_clustered && !self.state.local().is_empty() {
                let name = self.state.name();
                return Err(Fault::new(format!(
                    "the state {name:?} cannot go on from or into a cluster; make a new `State` for each run"
                )));
            }
            is_clustered.then(|| self.state.0.seat.set(hooks.run.seat));
            let shards = self.share_out()?;
            self.state.fill(self.committed(shards.clone()));

            let new_handover = || Handover { pending: VecDeque::new(), spare: Vec::new(), wanted: true };
            let handovers: Vec<_> = shards.iter().map(|_| Arc::new(Mutex::new(new_handover()))).collect();
            let ttl = *lock(&self.state.0.ttl);
            if ttl == Some(Duration::ZERO) {
                return Err(Fault::new(format!(
                    "the `ttl` of the state {:?} must be more than zero",
                    self.state.name()
                )));
            }
            let wishes = Arc::new(Wishes::default());
            hooks.keepers.extend(ttl.map(|_| wishes.clone() as Arc<dyn Keeper>));
            let new_ttl = || ttl.map(|ttl| Ttl::new(nanos(ttl), wishes.add()));
            let starts = shards.into_iter().zip(&handovers);
            self.starts = starts
                .map(|(table, handover)| Some(Working::new(table, handover.clone(), new_ttl())))
                .collect();
            hooks.writes_state = Some(self.state.id());
            let is_stored = self.is_stored;
            hooks.publishers.push(Box::new(move |batch| publish(&claim, &handovers, is_stored, batch)));
            Ok(())
        })
    }

    pub(super) fn committed(&self, shards: Vec<Table<K, Acc>>) -> Box<dyn Contents<K::Owned, V>> {
        Box::new(Committed { shards, value: self.codec.value, update: self.codec.apply })
    }

    pub fn open(&mut self, step: &Step<'_>) -> Working<K, Acc> {
        let mut working = self.starts[step.context.task].take().expect("each task opens once");
        working.count_all_as_written(step.now);
        step.note_entries(working.entries.table.len());
        working
    }

    /// What earlier runs left, as one table for each task.
    fn share_out(&self) -> Flow<Vec<Table<K, Acc>>> {
        let tasks = self.place.tasks;
        let mut shards = vec![Table::default(); tasks];
        let contents = unpoisoned(self.state.0.contents.read());
        let Some(contents) = contents.as_deref() else { return Ok(shards) };
        match (contents as &dyn Any).downcast_ref::<Committed<K, Acc, V>>() {
            Some(same) if same.shards.len() == tasks => return Ok(same.shards.clone()),
            _ => {}
        }
        for (key, acc) in self.accumulators(contents)? {
            let key = K::probe(K::lend(&key), &[]);
            shards[owner::<K>(key, tasks)].insert(key, acc);
        }
        Ok(shards)
    }

    fn accumulators(&self, contents: &dyn Contents<K::Owned, V>) -> Flow<Vec<(K::Owned, Acc)>> {
        if let Ok(same) = contents.accumulators().downcast() {
            return Ok(*same);
        }
        let resumed =
            contents.values().into_iter().map(|(key, value)| Some((key, (self.codec.resume)(value)?)));
        resumed.collect::<Option<_>>().ok_or_else(|| {
            let name = self.state.name();
            Fault::new(format!(
                "another operation wrote the state {name:?}, and this one cannot go on from its values"
            ))
        })
    }
}

/// Applies every task's changes of `batch` under one lock.
fn publish<K: KeyKind, Acc: Clone + 'static, V: 'static>(
    Claim(state): &Claim<K::Owned, V>,
    handovers: &[Arc<Mutex<Handover<K, Acc>>>],
    is_stored: bool,
    batch: u64,
) {
    let wanted = is_stored || Arc::strong_count(&state.0) > 1;
    let mut due: Vec<_> = (handovers.iter().enumerate())
        .filter_map(|(task, it)| Some((task, lock(it).pending.pop_front_if(|(of, _)| *of == batch)?.1)))
        .collect();
    while state.0.waiting_readers.load(Ordering::Relaxed) > 0 {
        std::thread::yield_now();
    }
    {
        let mut contents = unpoisoned(state.0.contents.write());
        let contents: &mut dyn Any = contents.as_deref_mut().expect("the writer has filled the state");
        let committed: &mut Committed<K, Acc, V> = contents.downcast_mut().expect("the state has one writer");
        due.iter_mut()
            .for_each(|(task, changes)| changes.apply(&mut committed.shards[*task], committed.update));
    }
    for (task, changes) in due {
        let spare = Some(changes).filter(|changes| changes.whole.is_none());
        let mut handover = lock(&handovers[task]);
        handover.spare.extend(spare);
        handover.wanted = wanted;
    }
}
