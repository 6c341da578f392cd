//! Brings the rows of each key to the task that owns it, combining them beforehand where that pays.
//! The rows of a key reach its accumulator in their order, combined or not.

use std::sync::Arc;

use crate::aggregate::Agg;
use crate::driver::graph::Place;
use crate::driver::part::{Part, Step, TaskPart};
use crate::exchange::{Mailbox, Outbox, Outlet, Parcel, Route};
use crate::fault::{Flow, within};
use crate::field::{KeyKind, Kind};
use crate::table::{Accumulators, BLOCK, KeyedRows, Table, Watched};

/// With fewer keys than this, combining is cheap enough not to be questioned.
const FIRST_REVIEW: usize = 1 << 16;
/// After combining has not paid, rows go as they are for this many batches.
const BATCHES_OFF: u32 = 32;
/// A table of more keys than this is slow enough for rows to be looked up in blocks.
const NEAREST_CACHE_KEYS: usize = 1 << 12;

/// Accumulators, and then the rows that came after combining was given up.
pub struct Partials<K: KeyKind, A: Agg> {
    keys: KeyedRows<K, ()>,
    accs: Vec<A::Acc>,
    rows: KeyedRows<K, A::In>,
}

impl<K: KeyKind, A: Agg> Default for Partials<K, A> {
    fn default() -> Self {
        Self { keys: KeyedRows::default(), accs: Vec::new(), rows: KeyedRows::default() }
    }
}

impl<K: KeyKind, A: Agg> Parcel for Partials<K, A> {
    fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.rows.is_empty()
    }
    fn clear(&mut self) {
        self.keys.clear();
        self.accs.clear();
        self.rows.clear();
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
        self.mailbox.take_each(step, |Partials { keys, accs, rows }| {
            let mut accs = accs.drain(..);
            into.each_row(
                keys,
                || agg.start(),
                |_, (), acc| agg.merge(acc, accs.next().expect("each key has one")),
            )?;
            into.each_row(rows, || agg.start(), |_, row, acc| agg.add(acc, row))
        })
    }
}

impl<K: KeyKind, A: Agg> Part for Gather<K, A> {
    type Task = Combining<K, A>;

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self::Task> {
        Ok(Combining {
            agg: self.agg.clone(),
            outbox: Outbox::new(self.mailbox.clone(), 0),
            mode: Mode::Direct,
            keys: Watched::new(Table::default()),
            staged: KeyedRows::default(),
            rows: 0,
            holds: self.patient && A::COMMUTES,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Each row goes into the table at once. Sending the accumulators empties it.
    Direct,
    /// Rows go into the table a block at a time. Keys stay for the next batch, since adding one costs more
    /// than finding it; marks tell which have had a row.
    Staged,
    /// The table is empty, and rows are sent as they are for this many more batches.
    Off(u32),
}

/// One sending task's side of a [`Gather`].
pub struct Combining<K: KeyKind, A: Agg> {
    agg: Arc<A>,
    outbox: Outbox<Partials<K, A>>,
    mode: Mode,
    keys: Watched<K, A::Acc>,
    staged: KeyedRows<K, A::In>,
    /// The rows that have been staged since accumulators were last sent.
    rows: usize,
    holds: bool,
}

impl<K: KeyKind, A: Agg> Combining<K, A> {
    #[inline(never)]
    fn add_new(&mut self, key: K::Probe<'_>, row: <A::In as Kind>::View<'_>) -> Flow {
        let mut acc = self.agg.start();
        self.agg.add(&mut acc, row)?;
        self.keys.table.insert(key, acc);
        if self.keys.table.len() > NEAREST_CACHE_KEYS {
            self.keys.table.in_order().for_each(|bucket| self.keys.marks.mark(bucket));
            self.mode = Mode::Staged;
        }
        Ok(())
    }

    #[inline(never)]
    fn add_staged(&mut self) -> Flow {
        let (agg, before) = (&*self.agg, self.keys.table.len());
        self.keys.each_row(&self.staged, || agg.start(), |_, row, acc| agg.add(acc, row))?;
        self.rows += self.staged.len();
        self.staged.clear();
        // Each key costs about as much as a row sent on its own, and a table out of the cache costs more.
        let keys = self.keys.table.len();
        let has_doubled = keys >= FIRST_REVIEW && keys.leading_zeros() < before.leading_zeros();
        if has_doubled && self.rows / keys <= keys / FIRST_REVIEW {
            self.pack();
            (self.mode, self.keys.table) = (Mode::Off(BATCHES_OFF), Table::default());
        }
        Ok(())
    }

    /// Moves the accumulators that have had a row into the parcels.
    fn pack(&mut self) {
        let (Watched { table, marks }, mut sent) = (&mut self.keys, 0);
        table.for_each(|bucket, key, acc| {
            if self.mode == Mode::Direct || marks.unmark(bucket) {
                let parcel = self.outbox.owning::<K>(key.probe());
                parcel.keys.push(key.probe(), ());
                parcel.accs.push(std::mem::replace(acc, self.agg.start()));
                sent += 1;
            }
        });
        marks.clear();
        if self.mode == Mode::Direct || sent * 2 < table.len() {
            table.clear();
            self.mode = Mode::Direct;
        }
        self.rows = 0;
    }
}

impl<K: KeyKind, A: Agg> Outlet<(K, A::In)> for Combining<K, A> {
    #[inline(always)]
    fn push(&mut self, (key, row): <(K, A::In) as Kind>::View<'_>, near: &[u8]) -> Flow {
        let key = K::probe(key, near);
        match self.mode {
            Mode::Direct if A::MERGES => {
                let Some(acc) = self.keys.table.get_mut(key) else {
                    std::hint::cold_path();
                    return self.add_new(key, row);
                };
                self.agg.add(acc, row)
            }
            Mode::Staged if A::MERGES => {
                self.staged.push(key, row);
                if self.staged.len() == BLOCK { self.add_staged() } else { Ok(()) }
            }
            _ => Ok(self.outbox.owning::<K>(key).rows.push(key, row)),
        }
    }
}

impl<K: KeyKind, A: Agg> TaskPart for Combining<K, A> {
    fn flush(&mut self, step: &Step<'_>) -> Flow {
        within(self.outbox.mailbox.place.op, || {
            if !self.staged.is_empty() {
                self.add_staged()?;
            }
            if step.ending || !self.holds {
                step.run.batch_scale.note_keys(step.context.batch, self.keys.table.len());
                self.pack();
            }
            Ok(())
        })?;
        if let Mode::Off(batches) = self.mode {
            self.mode = if batches > 1 { Mode::Off(batches - 1) } else { Mode::Direct };
        }
        self.outbox.flush(step)
    }
}
