//! Values by key, for values that are large and keys that come and go.
//!
//! The values lie side by side, and the table has only their places. So it stays small and is cheap to rebuild, and keys
//! that came at about the same time have their values in the same part of memory.

use std::ops::{Index, IndexMut};

use crate::field::{KeyKind, Kind};
use crate::memory;
use crate::table::{KeyedRows, Table};

/// Where a value lies. It holds until its key is removed.
pub(super) type Slot = u32;

/// The slot of the key `None`, which is always there.
pub(super) const KEYLESS: Slot = 0;

pub(super) struct Slots<K: KeyKind, V> {
    table: Table<K, Slot>,
    values: Vec<V>,
    free: Vec<Slot>,
}

impl<K: KeyKind, V: Default> Slots<K, V> {
    pub fn new() -> Self {
        Self { table: Table::default(), values: vec![V::default()], free: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn find(&self, key: Option<K::Probe<'_>>) -> Option<Slot> {
        key.map_or(Some(KEYLESS), |key| self.table.find(key).map(|bucket| *self.table.value(bucket)))
    }

    /// The slot of each row's key as it is now, or [`KEYLESS`] if it has none.
    #[inline(never)]
    pub fn find_all<R: Kind>(&self, rows: &KeyedRows<K, R>, slots: &mut Vec<Slot>) {
        slots.clear();
        slots.reserve(rows.len());
        for bucket in self.table.find_all(rows) {
            memory::push(
                slots,
                match bucket {
                    Some(bucket) => *self.table.value(bucket),
                    None => KEYLESS,
                },
            );
        }
    }

    /// Starts to fetch a value that is about to be used.
    #[inline(always)]
    pub fn expect(&self, slot: Slot) {
        memory::prefetch(&self[slot]);
    }

    /// The key's slot. A new key gets the default value.
    pub fn entry(&mut self, key: Option<K::Probe<'_>>) -> Slot {
        let new = || {
            self.free.pop().unwrap_or_else(|| {
                memory::push(&mut self.values, V::default());
                (self.values.len() - 1) as Slot
            })
        };
        key.map_or(KEYLESS, |key| *self.table.entry(key, new))
    }

    pub fn remove(&mut self, key: Option<K::Probe<'_>>) {
        let bucket = key.and_then(|key| self.table.find(key));
        let slot = bucket.map(|bucket| self.table.remove(bucket));
        self[slot.unwrap_or(KEYLESS)] = V::default();
        self.free.extend(slot);
    }

    #[cfg(feature = "checkpoint")]
    pub fn iter(&self) -> impl Iterator<Item = (Option<crate::table::StoredKey<'_, K>>, &V)> {
        let keyed = self.table.iter().map(|(key, &slot)| (Some(key), &self[slot]));
        keyed.chain([(None, &self[KEYLESS])])
    }

    pub fn for_each(&mut self, mut visit: impl FnMut(&mut V)) {
        self.table.for_each(|_, _, &mut slot| visit(&mut self.values[slot as usize]));
        visit(&mut self[KEYLESS]);
    }
}

impl<K: KeyKind, V> Index<Slot> for Slots<K, V> {
    type Output = V;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &V {
        &self.values[slot as usize]
    }
}

impl<K: KeyKind, V> IndexMut<Slot> for Slots<K, V> {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut V {
        &mut self.values[slot as usize]
    }
}
