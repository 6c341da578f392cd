//! Brings the rows of each key to the task that owns it, combining them beforehand where that pays.
//! The rows of a key reach its accumulator in their order, combined or not.

use std::sync::Arc;

use crate::aggregate::Agg;
use crate::driver::graph::Place;
use crate::driver::part::{Part, Step, TaskPart};
use crate::exchange::{Mailbox, Outbox, Outlet, Parcel, Route};
use crate::fault::{Flow, within};
use crate::field::{Chunk, KeyKind, Kind};
use crate::table::{Entries, Table};

/// With fewer keys than this, combining is cheap enough not to be questioned.
const FIRST_REVIEW: usize = 1 << 16;
/// After combining has not paid, rows go as they are for this many batches.
const BATCHES_OFF: u32 = 32;

/// Accumulators, and then the rows that came after combining was given up.
pub struct Partials<K: KeyKind, A: Agg> {
    combined: Entries<K, A::Acc>,
    rows: Chunk<(K, A::In)>,
}

impl<K: KeyKind, A: Agg> Default for Partials<K, A> {
    fn default() -> Self {
        Self { combined: Entries::default(), rows: Chunk::default() }
    }
}

impl<K: KeyKind, A: Agg> Parcel for Partials<K, A> {
    fn is_empty(&self) -> bool {
        self.combined.is_empty() && self.rows.is_empty()
    }
    fn clear(&mut self) {
        self.combined.clear();
        self.rows.clear();
    }
}

/// Where the receiving task keeps its accumulators.
pub(crate) trait Accumulators<K: KeyKind, Acc> {
    fn table(&self) -> &Table<K, Acc>;
    fn entry(&mut self, key: K::Probe<'_>, start: impl FnOnce() -> Acc) -> &mut Acc;
}

impl<K: KeyKind, Acc> Accumulators<K, Acc> for Table<K, Acc> {
    #[inline(always)]
    fn table(&self) -> &Self {
        self
    }
    #[inline(always)]
    fn entry(&mut self, key: K::Probe<'_>, start: impl FnOnce() -> Acc) -> &mut Acc {
        self.entry(key, start)
    }
}

/// An aggregator with its mailbox. As a part of the sending stage, it opens a [`Combining`].
pub struct Gather<K: KeyKind, A: Agg> {
    pub(crate) agg: Arc<A>,
    pub(crate) mailbox: Arc<Mailbox<Partials<K, A>>>,
    /// Whether nothing is due before the input ends, so that senders may keep their accumulators till then.
    patient: bool,
}

impl<K: KeyKind, A: Agg> Clone for Gather<K, A> {
    fn clone(&self) -> Self {
        Self { agg: self.agg.clone(), mailbox: self.mailbox.clone(), patient: self.patient }
    }
}

impl<K: KeyKind, A: Agg> Gather<K, A> {
    pub(crate) fn new(place: Place, route: Route, agg: A, patient: bool) -> Self {
        Self { agg: Arc::new(agg), mailbox: Mailbox::new(place, route), patient }
    }

    /// Adds this batch's input to `into`.
    pub(crate) fn receive(&self, step: &Step<'_>, into: &mut impl Accumulators<K, A::Acc>) -> Flow {
        let agg = &*self.agg;
        self.mailbox.take_each(step, |Partials { combined, rows }| {
            combined.drain(|key, later| agg.merge(into.entry(key.probe(), || agg.start()), later))?;
            let (near, mut next) = (rows.text(), 0);
            while next < rows.len() {
                let block = into.table().look_ahead(rows, next);
                next = block.end;
                for (key, row) in block.map(|row| rows.get(row)) {
                    agg.add(into.entry(K::probe(key, near), || agg.start()), row)?;
                }
            }
            Ok(())
        })
    }
}

impl<K: KeyKind, A: Agg> Part for Gather<K, A> {
    type Task = Combining<K, A>;

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self::Task> {
        Ok(Combining {
            agg: self.agg.clone(),
            outbox: Outbox::new(self.mailbox.clone(), 0),
            table: Table::default(),
            repeats: 0,
            batches_off: 0,
            holds: self.patient && A::COMMUTES,
        })
    }
}

/// One sending task's side of a [`Gather`].
pub struct Combining<K: KeyKind, A: Agg> {
    agg: Arc<A>,
    outbox: Outbox<Partials<K, A>>,
    table: Table<K, A::Acc>,
    /// Rows that found their key in `table`.
    repeats: usize,
    /// While this is not zero, `table` is empty and rows go as they are.
    batches_off: u32,
    holds: bool,
}

impl<K: KeyKind, A: Agg> Combining<K, A> {
    #[inline(never)]
    fn add_new(&mut self, key: K::Probe<'_>, row: <A::In as Kind>::View<'_>) -> Flow {
        self.agg.add(self.table.entry(key, || self.agg.start()), row)?;
        // Each key costs about as much as a row sent on its own, and a table out of the cache costs more.
        let keys = self.table.len();
        if keys >= FIRST_REVIEW && keys.is_power_of_two() && self.repeats < keys * (keys / FIRST_REVIEW) {
            self.batches_off = BATCHES_OFF;
            self.pack()?;
        }
        Ok(())
    }

    fn pack(&mut self) -> Flow {
        self.repeats = 0;
        self.table.drain(|key, acc| Ok(self.outbox.owning::<K>(key.probe()).combined.push(key.probe(), acc)))
    }
}

impl<K: KeyKind, A: Agg> Outlet<(K, A::In)> for Combining<K, A> {
    #[inline(always)]
    fn push(&mut self, row: <(K, A::In) as Kind>::View<'_>, near: &[u8]) -> Flow {
        let key = K::probe(row.0, near);
        if !A::MERGES || self.batches_off > 0 {
            self.outbox.owning::<K>(key).rows.push(row);
            return Ok(());
        }
        let Some(index) = self.table.find(key) else {
            std::hint::cold_path();
            return self.add_new(key, row.1);
        };
        self.repeats += 1;
        self.agg.add(self.table.value_mut(index), row.1)
    }
}

impl<K: KeyKind, A: Agg> TaskPart for Combining<K, A> {
    fn flush(&mut self, step: &Step<'_>) -> Flow {
        self.batches_off = self.batches_off.saturating_sub(1);
        if step.ending || !self.holds {
            within(self.outbox.mailbox.place.op, || self.pack())?;
        }
        self.outbox.flush(step)
    }
}
