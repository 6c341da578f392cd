//! Windows that each have their own table of accumulators: tumbling ones, those that have closed upstream, and
//! sliding ones whose aggregator cannot merge.

use std::collections::BTreeMap;

use super::{Emit, Grid, Store};
use crate::aggregate::Agg;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::table::{StoredKey, Table};
use crate::time::{Nanos, Span};

pub(super) struct Spans<K: KeyKind, A: Agg> {
    /// If there is one, a row comes with its pane, and goes into every window of the grid that holds it.
    overlapping: Option<Grid>,
    pub(super) open: BTreeMap<Span, Table<K, A::Acc>>,
    /// The table of the last window that fired, which is about as large as the next needs.
    spare: Table<K, A::Acc>,
}

impl<K: KeyKind, A: Agg> Spans<K, A> {
    pub fn new(overlapping: Option<Grid>) -> Self {
        Self { overlapping, open: BTreeMap::new(), spare: Table::default() }
    }

    fn table(&mut self, window: Span) -> &mut Table<K, A::Acc> {
        self.open.entry(window).or_insert_with(|| std::mem::take(&mut self.spare))
    }

    fn acc(&mut self, agg: &A, window: Span, key: &StoredKey<'_, K>) -> &mut A::Acc {
        self.table(window).entry(key.probe(), || agg.start())
    }
}

impl<K: KeyKind, A: Agg> Store<K, A> for Spans<K, A> {
    fn add(
        &mut self,
        agg: &A,
        at: Span,
        key: StoredKey<'_, K>,
        row: <A::In as Kind>::View<'_>,
        _: Emit<'_, K, A>,
    ) -> Flow {
        match self.overlapping {
            Some(grid) => {
                grid.windows(at.start).try_for_each(|window| agg.add(self.acc(agg, window, &key), row))
            }
            None => agg.add(self.acc(agg, at, &key), row),
        }
    }

    fn merge(&mut self, agg: &A, at: Span, key: StoredKey<'_, K>, later: A::Acc) -> Flow {
        agg.merge(self.acc(agg, at, &key), later)
    }

    fn table_of(&mut self, at: Span) -> Option<&mut Table<K, A::Acc>> {
        self.overlapping.is_none().then(|| self.table(at))
    }

    fn fire(&mut self, _: &A, watermark: Nanos, emit: Emit<'_, K, A>) -> Flow<Option<Nanos>> {
        while let Some(first) = self.open.first_entry().filter(|first| first.key().end <= watermark) {
            let (window, mut table) = first.remove_entry();
            table.drain(|key, acc| emit(window, key.view(), acc))?;
            self.spare = table;
        }
        Ok(self.open.first_key_value().map(|(window, _)| window.end))
    }
}
