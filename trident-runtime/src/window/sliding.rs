//! Sliding windows over an aggregator that can merge. A row goes into one pane, however many windows hold it,
//! and a result costs a few merges, however many panes it has.

use std::collections::BTreeMap;

use super::fifo::Fifo;
use super::{Emit, Grid, Store};
use crate::aggregate::Agg;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::table::{StoredKey, Table};
use crate::time::{Nanos, Span};

/// One key's rows in one pane. If their order counts, each visit to the pane has its own accumulator, with the
/// number of that visit.
pub(super) struct Visits<Acc> {
    pub(super) earlier: Vec<(u64, Acc)>,
    pub(super) latest: (u64, Acc),
}

pub(super) struct Sliding<K: KeyKind, A: Agg> {
    grid: Grid,
    /// The panes that no window has fired over yet, by their start.
    pub(super) open: BTreeMap<Nanos, Table<K, Visits<A::Acc>>>,
    /// The table of the last of those that closed, which is about as large as the next needs.
    spare: Table<K, Visits<A::Acc>>,
    /// The pane of the last row, and how often that has changed.
    pub(super) visit: (Nanos, u64),
    /// The keys with rows in `next`, from panes that are complete.
    pub(super) keys: Table<K, Fifo<A::Acc>>,
    /// The window after the last that fired.
    pub(super) next: Span,
}

impl<K: KeyKind, A: Agg> Sliding<K, A> {
    pub fn new(grid: Grid) -> Self {
        let (open, spare, keys, next) = Default::default();
        Self { grid, open, spare, visit: (0, 0), keys, next }
    }

    /// `None` for a pane between windows, where the slide is longer than the size.
    fn acc(&mut self, agg: &A, pane: Span, key: &StoredKey<'_, K>) -> Option<&mut A::Acc> {
        if self.grid.slide > self.grid.size {
            self.grid.windows(pane.start).next()?;
        }
        if !A::COMMUTES && self.visit.0 != pane.start {
            self.visit = (pane.start, self.visit.1 + 1);
        }
        let fresh = || (self.visit.1, agg.start());
        let table = self.open.entry(pane.start).or_insert_with(|| std::mem::take(&mut self.spare));
        let visits = table.entry(key.probe(), || Visits { earlier: Vec::new(), latest: fresh() });
        if visits.latest.0 != self.visit.1 {
            visits.earlier.push(std::mem::replace(&mut visits.latest, fresh()));
        }
        Some(&mut visits.latest.1)
    }

    /// The first window that has rows and has not fired.
    fn due(&self) -> Option<Span> {
        if self.keys.is_empty() {
            self.grid.windows(*self.open.first_key_value()?.0).next()
        } else {
            Some(self.next)
        }
    }
}

impl<K: KeyKind, A: Agg> Store<K, A> for Sliding<K, A> {
    fn add(
        &mut self,
        agg: &A,
        at: Span,
        key: StoredKey<'_, K>,
        row: <A::In as Kind>::View<'_>,
        _: Emit<'_, K, A>,
    ) -> Flow {
        self.acc(agg, at, &key).map_or(Ok(()), |acc| agg.add(acc, row))
    }

    fn merge(&mut self, agg: &A, at: Span, key: StoredKey<'_, K>, later: A::Acc) -> Flow {
        self.acc(agg, at, &key).map_or(Ok(()), |acc| agg.merge(acc, later))
    }

    fn fire(&mut self, agg: &A, watermark: Nanos, emit: Emit<'_, K, A>) -> Flow<Option<Nanos>> {
        while let Some(window) = self.due().filter(|window| window.end <= watermark) {
            while let Some(first) = self.open.first_entry().filter(|first| *first.key() < window.end) {
                let (pane, mut table) = first.remove_entry();
                table.drain(|key, Visits { earlier, latest }| {
                    let fifo = self.keys.entry(key.probe(), Fifo::default);
                    earlier
                        .into_iter()
                        .chain([latest])
                        .try_for_each(|(visit, acc)| fifo.push(agg, pane, visit, acc))
                })?;
                self.spare = table;
            }
            let slide = self.grid.slide;
            self.next =
                Span { start: window.start.saturating_add(slide), end: window.end.saturating_add(slide) };
            for bucket in self.keys.in_order().collect::<Vec<_>>() {
                emit(window, self.keys.key(bucket).view(), self.keys.value(bucket).total(agg)?)?;
                self.keys.value_mut(bucket).drop_before(agg, self.next.start)?;
                if self.keys.value(bucket).is_empty() {
                    self.keys.remove(bucket);
                }
            }
        }
        Ok(self.due().map(|window| window.end))
    }
}
