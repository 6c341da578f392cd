//! Keys and values on their way from one table to another.

use crate::field::KeyKind;
use crate::memory;

/// Keys with values, in order, with no way to look one up.
pub struct Entries<K: KeyKind, V> {
    list: Vec<(K::Stored, V)>,
    /// The long text of the keys.
    texts: String,
}

impl<K: KeyKind, V> Default for Entries<K, V> {
    fn default() -> Self {
        Self { list: Vec::new(), texts: String::new() }
    }
}

impl<K: KeyKind, V> Entries<K, V> {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    #[inline(always)]
    pub fn push(&mut self, key: K::Probe<'_>, value: V) {
        memory::push(&mut self.list, (K::store(key, &mut self.texts), value));
    }

    #[cfg(feature = "checkpoint")]
    pub fn iter(&self) -> impl Iterator<Item = (StoredKey<'_, K>, &V)> {
        self.list.iter().map(|(stored, value)| (StoredKey { stored, texts: &self.texts }, value))
    }

    /// Hands over every entry, in order, and keeps the buffers.
    #[inline(always)]
    pub fn drain<E>(&mut self, mut take: impl FnMut(StoredKey<'_, K>, V) -> Result<(), E>) -> Result<(), E> {
        for (stored, value) in self.list.drain(..) {
            take(StoredKey { stored: &stored, texts: &self.texts }, value)?;
        }
        self.texts.clear();
        Ok(())
    }
}

/// A key in a table, or on its way out.
pub struct StoredKey<'a, K: KeyKind> {
    pub(super) stored: &'a K::Stored,
    pub(super) texts: &'a str,
}

impl<'a, K: KeyKind> StoredKey<'a, K> {
    #[inline(always)]
    pub fn probe(&self) -> K::Probe<'a> {
        K::reload(self.stored, self.texts)
    }

    #[inline(always)]
    pub fn is(&self, key: K::Probe<'_>) -> bool {
        K::matches::<false>(key, self.stored, self.texts)
    }

    #[inline(always)]
    pub fn view(&self) -> K::View<'a> {
        K::view(self.stored, self.texts)
    }
}
