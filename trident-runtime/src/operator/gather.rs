//! Brings the rows of each key to the task that owns it, combining them beforehand where that pays.
//! The rows of a key reach its accumulator in their order, combined or not.

use std::sync::Arc;

use crate::aggregate::Agg;
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Mailbox, Outbox, Outlet, Parcel, Route};
use crate::fault::{Flow, within};
use crate::field::{KeyKind, Kind};
use crate::table::{Accumulators, KeyedRows, Table, Watched};

/// With fewer keys than this, combining is cheap enough not to be questioned.
const FIRST_REVIEW: usize = 1 << 16;
/// After combining has not paid, rows go as they are for this many batches.
const BATCHES_OFF: u8 = 64;
/// Keys are worth keeping from batch to batch if there are this many, and each has fewer than this many rows.
const MANY_KEYS: usize = 1 << 12;
const FEW_ROWS: usize = 24;

/// Accumulators, and then the rows that came after combining was given up.
pub struct Partials<K: KeyKind, A: Agg> {
    pub(crate) keys: KeyedRows<K, ()>,
    pub(crate) accs: Vec<A::Acc>,
    pub(crate) rows: KeyedRows<K, A::In>,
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

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        // These would have to be sent in every round, to keep their order.
        Ok(hooks.needs_whole_batches |= A::MERGES && !A::COMMUTES)
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self::Task> {
        Ok(Combining {
            agg: self.agg.clone(),
            outbox: Outbox::new(self.mailbox.clone(), 0),
            mode: Mode::Clearing,
            keys: Watched::new(Table::default()),
            repeats: 0,
            // A checkpoint covers only the heads of stages.
            holds: self.patient && A::COMMUTES && step.run.ledger.is_none(),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Sending the accumulators empties the table.
    Clearing,
    /// Keys stay for the next batch, since adding one costs more than finding it. Marks tell which have had a row.
    Keeping,
    /// The table is empty, and rows are sent as they are, for this many more batches.
    Off(u8),
}

/// One sending task's side of a [`Gather`].
pub struct Combining<K: KeyKind, A: Agg> {
    agg: Arc<A>,
    outbox: Outbox<Partials<K, A>>,
    mode: Mode,
    keys: Watched<K, A::Acc>,
    /// The rows that found their key since accumulators were last sent.
    repeats: usize,
    /// Whether accumulators stay from batch to batch. They always do from round to round.
    holds: bool,
}

impl<K: KeyKind, A: Agg> Combining<K, A> {
    /// Takes any row: also one with a new or a long key.
    #[cold]
    #[inline(never)]
    fn push_slowly(&mut self, key: K::View<'_>, row: <A::In as Kind>::View<'_>) -> Flow {
        let (agg, key, before) = (&*self.agg, K::probe(key, &[]), self.keys.table.len());
        let acc = match self.mode {
            Mode::Clearing if A::MERGES => self.keys.table.entry(key, || agg.start()),
            Mode::Keeping if A::MERGES => self.keys.entry(key, || agg.start()),
            _ => return Ok(self.outbox.owning::<K>(key).rows.push(key, row)),
        };
        agg.add(acc, row)?;
        let keys = self.keys.table.len();
        if keys == before {
            self.repeats += 1;
        } else if keys >= FIRST_REVIEW && keys.is_power_of_two() && self.repeats / keys < keys / FIRST_REVIEW
        {
            // Each key costs about as much as a row sent on its own, and a larger table costs more.
            self.pack();
            (self.mode, self.keys.table) = (Mode::Off(BATCHES_OFF), Table::default());
        }
        Ok(())
    }

    /// Moves the accumulators that have had a row into the parcels.
    fn pack(&mut self) {
        let (Watched { table, marks }, mut sent) = (&mut self.keys, 0);
        table.for_each(|bucket, key, acc| {
            if self.mode == Mode::Clearing || marks.unmark(bucket) {
                let parcel = self.outbox.owning::<K>(key.probe());
                parcel.keys.push(key.probe(), ());
                parcel.accs.push(std::mem::replace(acc, self.agg.start()));
                sent += 1;
            }
        });
        marks.clear();
        if sent >= MANY_KEYS.max(table.len() / 2) && self.repeats < sent * FEW_ROWS {
            self.mode = Mode::Keeping;
        } else if !matches!(self.mode, Mode::Off(_)) {
            table.clear();
            self.mode = Mode::Clearing;
        }
        self.repeats = 0;
    }
}

impl<K: KeyKind, A: Agg> Outlet<(K, A::In)> for Combining<K, A> {
    #[inline(always)]
    fn push(&mut self, (key, row): <(K, A::In) as Kind>::View<'_>, near: &[u8]) -> Flow {
        let Some(probe) = K::probe_short(key, near) else { return self.push_slowly(key, row) };
        let acc = match self.mode {
            Mode::Clearing if A::MERGES => self.keys.table.get_mut(probe),
            Mode::Keeping if A::MERGES => self.keys.table.find(probe).map(|bucket| self.keys.touch(bucket)),
            _ => return Ok(self.outbox.owning::<K>(probe).rows.push(probe, row)),
        };
        match acc {
            Some(acc) => {
                self.repeats += 1;
                self.agg.add(acc, row)
            }
            None => self.push_slowly(key, row),
        }
    }
}

impl<K: KeyKind, A: Agg> TaskPart for Combining<K, A> {
    fn flush(&mut self, step: &Step<'_>) -> Flow {
        if step.ending || !self.holds {
            step.note_keys(self.keys.table.len());
            if step.round.closes {
                within(self.outbox.mailbox.place.op, || Ok(self.pack()))?;
            }
        }
        if let (Mode::Off(batches), true) = (self.mode, step.round.closes) {
            self.mode = if batches > 1 { Mode::Off(batches - 1) } else { Mode::Clearing };
        }
        self.outbox.flush(step)
    }

    fn reset(&mut self) {
        (self.mode, self.keys) = (Mode::Clearing, Watched::new(Table::default()));
        self.outbox.reset();
    }
}
