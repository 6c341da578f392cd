//! The rows of one side of a join.

use crate::exchange::{Outbox, Outlet, Parcel};
use crate::fault::Flow;
use crate::field::{Chunk, KeyKind, Kind, Opt};
use crate::table::{KeyedRows, StoredKey};

pub struct Side<K: KeyKind, M: Kind, R: Kind> {
    pub(crate) keyed: KeyedRows<K, (M, R)>,
    /// The rows whose key has a `None` in it.
    pub(crate) keyless: Chunk<(M, R)>,
}

pub(super) type Row<'a, M, R> = <(M, R) as Kind>::View<'a>;

impl<K: KeyKind, M: Kind, R: Kind> Default for Side<K, M, R> {
    fn default() -> Self {
        Self { keyed: KeyedRows::default(), keyless: Chunk::default() }
    }
}

impl<K: KeyKind, M: Kind, R: Kind> Side<K, M, R> {
    #[inline(always)]
    pub(super) fn push(&mut self, key: Option<K::Probe<'_>>, row: Row<'_, M, R>) {
        match key {
            Some(key) => self.keyed.push(key, row),
            None => self.keyless.push(row),
        }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = (Option<StoredKey<'_, K>>, Row<'_, M, R>)> {
        (0..self.len()).map(|index| self.row(index))
    }

    /// Those with a key come first.
    #[inline(always)]
    pub(super) fn row(&self, index: usize) -> (Option<StoredKey<'_, K>>, Row<'_, M, R>) {
        match index.checked_sub(self.keyed.len()) {
            None => (Some(self.keyed.key(index)), self.keyed.rest(index)),
            Some(index) => (None, self.keyless.get(index)),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.keyed.len() + self.keyless.len()
    }

    pub(super) fn append(&mut self, more: &Self) {
        more.rows().for_each(|(key, row)| self.push(key.map(|key| key.probe()), row));
    }
}

impl<K: KeyKind, M: Kind, R: Kind> Parcel for Side<K, M, R> {
    fn is_empty(&self) -> bool {
        self.keyed.is_empty() && self.keyless.is_empty()
    }
    fn clear(&mut self) {
        self.keyed.clear();
        self.keyless.clear();
    }
}

impl<K: KeyKind, M: Kind, R: Kind> Outlet<(Opt<K>, M, R)> for Outbox<Side<K, M, R>> {
    #[inline(always)]
    fn push(&mut self, (key, moment, row): <(Opt<K>, M, R) as Kind>::View<'_>, near: &[u8]) -> Flow {
        let key = key.map(|key| K::probe(key, near));
        Ok(self.owning::<Opt<K>>(key).push(key, (moment, row)))
    }
}
