//! Rows whose keys are already in the form that tables compare.

use crate::field::{Chunk, KeyKind, Kind};

use super::StoredKey;

pub struct KeyedRows<K: KeyKind, R: Kind> {
    pub(super) keys: Vec<K::Stored>,
    /// The long text of the keys.
    texts: String,
    pub rest: Chunk<R>,
}

impl<K: KeyKind, R: Kind> Default for KeyedRows<K, R> {
    fn default() -> Self {
        Self { keys: Vec::new(), texts: String::new(), rest: Chunk::default() }
    }
}

impl<K: KeyKind, R: Kind> KeyedRows<K, R> {
    #[inline(always)]
    pub fn push(&mut self, key: K::Probe<'_>, rest: R::View<'_>) {
        self.keys.push(K::store(key, &mut self.texts));
        self.rest.push(rest);
    }

    #[inline(always)]
    pub fn key(&self, row: usize) -> StoredKey<'_, K> {
        StoredKey { stored: &self.keys[row], texts: &self.texts }
    }

    #[inline(always)]
    pub fn keys(&self) -> impl ExactSizeIterator<Item = StoredKey<'_, K>> + DoubleEndedIterator {
        self.keys.iter().map(|stored| StoredKey { stored, texts: &self.texts })
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Empties it and keeps its buffers.
    pub fn clear(&mut self) {
        self.keys.clear();
        self.texts.clear();
        self.rest.clear();
    }
}
