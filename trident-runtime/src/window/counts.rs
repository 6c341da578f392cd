//! Windows of a number of rows, per key. Their bounds are that key's row numbers, from 0.

use std::collections::VecDeque;

use super::fifo::Fifo;
use super::{Emit, Grid, Store};
use crate::aggregate::Agg;
use crate::checkpoint::fired_early;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::table::{StoredKey, Table};
use crate::time::{Nanos, Span};

/// The end of the input closes a sliding window at any row, so that one keeps its rows apart.
pub(super) enum Recent<A: Agg> {
    Tumbling(A::Acc),
    Merging(Box<Fifo<A::Acc>>),
    Rows(VecDeque<<A::In as Kind>::Owned>),
}

pub(super) struct Counter<A: Agg> {
    pub(super) seen: i64,
    /// Whether the end of an input has closed its last window short.
    pub(super) has_fired_early: bool,
    pub(super) recent: Recent<A>,
}

pub(super) struct Counts<K: KeyKind, A: Agg> {
    pub(super) grid: Grid,
    pub(super) keys: Table<K, Counter<A>>,
}

impl<K: KeyKind, A: Agg> Counts<K, A> {
    pub fn new(grid: Grid) -> Self {
        Self { grid, keys: Table::default() }
    }
}

impl<A: Agg> Counter<A> {
    pub(super) fn new(agg: &A, grid: Grid) -> Self {
        let recent = match grid.tumbles() {
            true => Recent::Tumbling(agg.start()),
            false if A::MERGES && !A::GROWS => Recent::Merging(Box::default()),
            false => Recent::Rows(VecDeque::new()),
        };
        Self { seen: 0, has_fired_early: false, recent }
    }

    fn add(&mut self, agg: &A, grid: Grid, row: <A::In as Kind>::View<'_>) -> Flow {
        if self.has_fired_early {
            return Err(fired_early("a window"));
        }
        self.seen += 1;
        match &mut self.recent {
            Recent::Tumbling(acc) => agg.add(acc, row),
            Recent::Merging(fifo) => {
                let mut acc = agg.start();
                agg.add(&mut acc, row)?;
                fifo.push(agg, self.seen - 1, 0, acc)?;
                fifo.drop_before(agg, self.seen - grid.size)
            }
            Recent::Rows(rows) => {
                rows.push_back(A::In::own(row));
                rows.drain(..usize::from(self.seen > grid.size));
                Ok(())
            }
        }
    }

    /// The window that ends with the last row.
    fn close(&mut self, agg: &A, grid: Grid) -> Flow<(Span, A::Acc)> {
        let last_rows = Span { start: (self.seen - grid.size).max(0), end: self.seen };
        Ok(match &mut self.recent {
            Recent::Tumbling(acc) => {
                let start = (self.seen - 1) / grid.size * grid.size;
                (Span { start, end: self.seen }, std::mem::replace(acc, agg.start()))
            }
            Recent::Merging(fifo) => (last_rows, fifo.total(agg)?),
            Recent::Rows(rows) => (last_rows, agg.over(rows.iter())?),
        })
    }
}

impl<K: KeyKind, A: Agg> Store<K, A> for Counts<K, A> {
    fn add(
        &mut self,
        agg: &A,
        _: Span,
        key: StoredKey<'_, K>,
        row: <A::In as Kind>::View<'_>,
        emit: Emit<'_, K, A>,
    ) -> Flow {
        let counter = self.keys.entry(key.probe(), || Counter::new(agg, self.grid));
        counter.add(agg, self.grid, row)?;
        if counter.seen % self.grid.slide != 0 {
            return Ok(());
        }
        let (window, acc) = counter.close(agg, self.grid)?;
        emit(window, key.view(), acc)
    }

    fn fire(&mut self, agg: &A, watermark: Nanos, emit: Emit<'_, K, A>) -> Flow<Option<Nanos>> {
        if watermark < Nanos::MAX {
            return Ok(None);
        }
        // The counters stay: under a checkpoint, a later run goes on from them.
        for bucket in self.keys.in_order().collect::<Vec<_>>() {
            let counter = self.keys.value_mut(bucket);
            if counter.seen % self.grid.slide != 0 && !std::mem::replace(&mut counter.has_fired_early, true) {
                let (window, acc) = counter.close(agg, self.grid)?;
                emit(window, self.keys.key(bucket).view(), acc)?;
            }
        }
        Ok(None)
    }
}
