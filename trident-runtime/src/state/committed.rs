//! The copy of a state that handles read.

use std::any::Any;

use crate::driver::seat::Seat;
use crate::field::KeyKind;
use crate::hash::owner;
use crate::table::{Entries, Table};

/// A state's contents, whatever its writer keeps for each key.
pub(super) trait Contents<K, V>: Any + Send + Sync {
    fn get(&self, key: &K) -> Option<V>;
    /// The process whose task owns `key`.
    fn host(&self, key: &K, seat: Seat) -> usize;
    fn len(&self) -> usize;
    fn values(&self) -> Vec<(K, V)>;
    /// A `Vec` of the keys with the writer's accumulators, which may say more than their values do.
    fn accumulators(&self) -> Box<dyn Any>;
}

/// What one batch did to one task's table. Applied in this order, it gives an equal table, bucket for bucket.
pub(super) struct Changes<K: KeyKind, Acc> {
    pub expired: Vec<u32>,
    pub added: Entries<K, Acc>,
    pub updated: Vec<(u32, Acc)>,
    pub removed: Vec<u32>,
    /// The table after all that, if it is large and has grown. Copying it takes less time than growing another, and
    /// readers do not wait meanwhile.
    pub whole: Option<Table<K, Acc>>,
}

impl<K: KeyKind, Acc> Default for Changes<K, Acc> {
    fn default() -> Self {
        Self {
            expired: Vec::new(),
            updated: Vec::new(),
            added: Entries::default(),
            removed: Vec::new(),
            whole: None,
        }
    }
}

impl<K: KeyKind, Acc> Changes<K, Acc> {
    /// Leaves them empty; or, if they have a `whole`, with the old table there.
    pub fn apply(&mut self, table: &mut Table<K, Acc>, update: fn(&mut Acc, Acc)) {
        if let Some(whole) = &mut self.whole {
            return std::mem::swap(table, whole);
        }
        self.expired.drain(..).for_each(|bucket| drop(table.remove(bucket as usize)));
        table.append(&mut self.added);
        self.updated.drain(..).for_each(|(bucket, acc)| update(table.value_mut(bucket as usize), acc));
        self.removed.drain(..).for_each(|bucket| drop(table.remove(bucket as usize)));
    }
}

/// One table for each task of the writer.
pub(super) struct Committed<K: KeyKind, Acc, V> {
    pub shards: Vec<Table<K, Acc>>,
    pub value: fn(&Acc) -> V,
    pub update: fn(&mut Acc, Acc),
}

impl<K: KeyKind, Acc, V> Committed<K, Acc, V> {
    fn entries<T>(&self, convert: impl Fn(&Acc) -> T) -> Vec<(K::Owned, T)> {
        self.shards
            .iter()
            .flat_map(Table::iter)
            .map(|(key, acc)| (K::own(key.view()), convert(acc)))
            .collect()
    }
}

impl<K: KeyKind, Acc: Clone + Send + Sync + 'static, V: 'static> Contents<K::Owned, V>
    for Committed<K, Acc, V>
{
    fn get(&self, key: &K::Owned) -> Option<V> {
        let key = K::probe(K::lend(key), &[]);
        let table = &self.shards[owner::<K>(key, self.shards.len())];
        table.find(key).map(|bucket| (self.value)(table.value(bucket)))
    }

    fn host(&self, key: &K::Owned, seat: Seat) -> usize {
        seat.host(owner::<K>(K::probe(K::lend(key), &[]), self.shards.len()), self.shards.len())
    }

    fn len(&self) -> usize {
        self.shards.iter().map(|table| table.len()).sum()
    }

    fn values(&self) -> Vec<(K::Owned, V)> {
        self.entries(self.value)
    }

    fn accumulators(&self) -> Box<dyn Any> {
        Box::new(self.entries(Acc::clone))
    }
}
