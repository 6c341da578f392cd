//! Rows whose keys are already in the form that tables compare.

use super::StoredKey;
use crate::field::{KeyKind, Kind};
use crate::memory;

pub struct KeyedRows<K: KeyKind, R: Kind> {
    /// Each key lies beside the rest of its row, so that reading the keys brings all into the cache.
    pub(super) rows: Vec<(K::Stored, R::Cell)>,
    /// The long text of the keys.
    texts: String,
    buffers: R::Buffers,
}

impl<K: KeyKind, R: Kind> Default for KeyedRows<K, R> {
    fn default() -> Self {
        Self { rows: Vec::new(), texts: String::new(), buffers: Default::default() }
    }
}

impl<K: KeyKind, R: Kind> KeyedRows<K, R> {
    #[inline(always)]
    pub fn push(&mut self, key: K::Probe<'_>, rest: R::View<'_>) {
        memory::push(&mut self.rows, (K::store(key, &mut self.texts), R::put(rest, &mut self.buffers)));
    }

    #[inline(always)]
    pub fn key(&self, row: usize) -> StoredKey<'_, K> {
        StoredKey { stored: &self.rows[row].0, texts: &self.texts }
    }

    #[inline(always)]
    pub fn rest(&self, row: usize) -> R::View<'_> {
        R::get(&self.rows[row].1, &self.buffers)
    }

    #[inline(always)]
    pub fn keys(&self) -> impl ExactSizeIterator<Item = StoredKey<'_, K>> + DoubleEndedIterator {
        self.rows.iter().map(|(stored, _)| StoredKey { stored, texts: &self.texts })
    }

    /// See [`Kind::text`].
    #[inline]
    pub fn text(&self) -> &[u8] {
        R::text(&self.buffers)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Empties it and keeps its buffers.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.texts.clear();
        R::clear(&mut self.buffers);
    }
}
