//! The keyed table behind every aggregate and state.
//!
//! Keys and values lie in a SwissTable, so a lookup goes to memory once. A list of its buckets beside it keeps
//! the order of insertion, so the order of output never depends on the hash's seed.

mod accumulators;
mod agenda;
mod entries;
mod keyed_rows;
mod short_queue;
mod watched;

use std::convert::Infallible;

use hashbrown::HashTable;

pub(crate) use self::accumulators::Accumulators;
pub(crate) use self::agenda::Agenda;
pub use self::entries::{Entries, StoredKey};
pub use self::keyed_rows::KeyedRows;
pub(crate) use self::short_queue::ShortQueue;
pub(crate) use self::watched::Watched;
use crate::field::KeyKind;
use crate::hash::Mixer;

/// Where an entry lies. It holds until the table next grows.
pub type Bucket = usize;

/// A hash table that keeps the order of insertion. Two tables that have had the same insertions and removals
/// have every entry in the same bucket.
#[derive(Clone)]
pub struct Table<K: KeyKind, V> {
    /// It never grows by itself, since that would leave `order` behind.
    buckets: HashTable<(K::Stored, V)>,
    order: Vec<u32>,
    /// For each bucket in use, its index in `order`. Empty until it is first needed.
    positions: Vec<u32>,
    /// The long text of the keys.
    texts: String,
    mixer: Mixer,
    /// Removals since `texts` was last compacted.
    removed: usize,
    moves: usize,
}

impl<K: KeyKind, V> Default for Table<K, V> {
    fn default() -> Self {
        let (order, positions, texts) = Default::default();
        Self {
            buckets: HashTable::new(),
            order,
            positions,
            texts,
            mixer: Mixer::secret(),
            removed: 0,
            moves: 0,
        }
    }
}

const IN_USE: &str = "the bucket holds an entry";

impl<K: KeyKind, V> Table<K, V> {
    #[inline]
    pub fn len(&self) -> usize {
        self.order.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    /// The buckets in use, oldest first, except that a removal moves the newest into its place.
    pub fn in_order(&self) -> impl ExactSizeIterator<Item = Bucket> {
        self.newest(self.len())
    }

    /// The entries, in the same order.
    pub fn iter(&self) -> impl Iterator<Item = (StoredKey<'_, K>, &V)> {
        self.in_order().map(|bucket| (self.key(bucket), self.value(bucket)))
    }

    /// The last `count` of [`Table::in_order`].
    pub fn newest(&self, count: usize) -> impl ExactSizeIterator<Item = Bucket> {
        self.order[self.len() - count..].iter().map(|&bucket| bucket as Bucket)
    }

    #[inline(always)]
    pub fn find(&self, key: K::Probe<'_>) -> Option<Bucket> {
        if K::UNIT.is_some() {
            // Its hash is 0, so that is nearly always its bucket, which is quicker to find than the list of them.
            return self.buckets.get_bucket(0).map(|_| 0).or_else(|| self.in_order().next());
        }
        if K::is_short(key) { self.find_as::<true>(key) } else { self.find_long(key) }
    }

    #[inline(always)]
    fn find_as<const SHORT: bool>(&self, key: K::Probe<'_>) -> Option<Bucket> {
        let is_key = |(stored, _): &(K::Stored, V)| K::matches::<SHORT>(key, stored, &self.texts);
        self.buckets.find_bucket_index(self.mixer.hash::<K>(key), is_key)
    }

    #[inline(never)]
    fn find_long(&self, key: K::Probe<'_>) -> Option<Bucket> {
        self.find_as::<false>(key)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, key: K::Probe<'_>) -> Option<&mut V> {
        if K::UNIT.is_some() || !K::is_short(key) {
            return Some(self.value_mut(self.find(key)?));
        }
        let is_key = |(stored, _): &(K::Stored, V)| K::matches::<true>(key, stored, &self.texts);
        Some(&mut self.buckets.find_mut(self.mixer.hash::<K>(key), is_key)?.1)
    }

    /// The key's value. A new key gets the one that `init` makes.
    #[inline(always)]
    pub fn entry(&mut self, key: K::Probe<'_>, init: impl FnOnce() -> V) -> &mut V {
        let bucket = self.find(key).unwrap_or_else(|| self.insert(key, init()));
        self.value_mut(bucket)
    }

    /// How often the entries have changed buckets.
    pub fn moves(&self) -> usize {
        self.moves
    }

    /// Whether the next insertion moves every entry.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.len() == self.buckets.capacity()
    }

    /// Adds a key that is not in the table.
    #[inline(never)]
    pub fn insert(&mut self, key: K::Probe<'_>, value: V) -> Bucket {
        if self.is_full() {
            self.rebuild((self.len() * 2).max(3));
        }
        let entry = (K::store(key, &mut self.texts), value);
        let bucket =
            place(&mut self.buckets, if K::UNIT.is_some() { 0 } else { self.mixer.hash::<K>(key) }, entry);
        if let Some(position) = self.positions.get_mut(bucket as usize) {
            *position = self.order.len() as u32;
        }
        self.order.push(bucket);
        bucket as Bucket
    }

    #[cold]
    fn rebuild(&mut self, capacity: usize) {
        assert!(capacity < 1 << 31, "one task cannot hold so many keys; raise `parallelism_hint`");
        self.index_positions();
        let mut old = std::mem::replace(&mut self.buckets, HashTable::with_capacity(capacity));
        // In the order of the buckets, both tables are gone through from one end to the other.
        for bucket in 0..old.num_buckets() {
            if let Ok(entry) = old.get_bucket_entry(bucket) {
                let (entry, _) = entry.remove();
                let hash = self.mixer.hash::<K>(K::reload(&entry.0, &self.texts));
                self.order[self.positions[bucket] as usize] = place(&mut self.buckets, hash, entry);
            }
        }
        self.positions = Vec::new();
        self.moves += 1;
    }

    fn index_positions(&mut self) {
        if self.positions.is_empty() {
            self.positions = vec![0; self.buckets.num_buckets()];
            (0..).zip(&self.order).for_each(|(position, &bucket)| self.positions[bucket as usize] = position);
        }
    }

    /// Puts buckets in the order of [`Table::in_order`].
    pub fn sort(&mut self, buckets: &mut [u32]) {
        if buckets.len() > 1 {
            self.index_positions();
            buckets.sort_by_cached_key(|&bucket| self.positions[bucket as usize]);
        }
    }

    #[inline(always)]
    fn at(&self, bucket: Bucket) -> &(K::Stored, V) {
        self.buckets.get_bucket(bucket).expect(IN_USE)
    }

    #[inline(always)]
    pub fn key(&self, bucket: Bucket) -> StoredKey<'_, K> {
        StoredKey { stored: &self.at(bucket).0, texts: &self.texts }
    }

    #[inline(always)]
    pub fn value(&self, bucket: Bucket) -> &V {
        &self.at(bucket).1
    }

    #[inline(always)]
    pub fn value_mut(&mut self, bucket: Bucket) -> &mut V {
        &mut self.buckets.get_bucket_mut(bucket).expect(IN_USE).1
    }

    /// Moves in entries whose keys are all new.
    pub fn append(&mut self, new: &mut Entries<K, V>) {
        let Ok(()) = new.drain(|key, value| {
            self.insert(key.probe(), value);
            Ok::<_, Infallible>(())
        });
    }

    /// Removes an entry. No other changes its bucket.
    pub fn remove(&mut self, bucket: Bucket) -> V {
        self.index_positions();
        let position = self.positions[bucket];
        self.order.swap_remove(position as usize);
        if let Some(&moved) = self.order.get(position as usize) {
            self.positions[moved as usize] = position;
        }
        let (_, value) = take(&mut self.buckets, bucket);
        self.removed += 1;
        if self.removed > self.len() && !self.texts.is_empty() {
            self.compact_texts();
        }
        value
    }

    fn compact_texts(&mut self) {
        let old = std::mem::take(&mut self.texts);
        for &bucket in &self.order {
            let (stored, _) = self.buckets.get_bucket_mut(bucket as usize).expect(IN_USE);
            *stored = K::store(K::reload(stored, &old), &mut self.texts);
        }
        self.removed = 0;
    }

    /// Hands over every entry, in order, and stays ready for about as many again.
    #[inline(always)]
    pub fn drain<E>(&mut self, mut give: impl FnMut(StoredKey<'_, K>, V) -> Result<(), E>) -> Result<(), E> {
        let result = self.order.iter().try_for_each(|&bucket| {
            let (stored, value) = take(&mut self.buckets, bucket as Bucket);
            give(StoredKey { stored: &stored, texts: &self.texts }, value)
        });
        self.clear();
        result
    }

    /// Removes every entry, and stays ready for about as many again.
    pub fn clear(&mut self) {
        if self.is_empty() {
            return;
        }
        // Unlike `clear`, this also sweeps up after removals that have left the table empty.
        drop(self.buckets.drain());
        if self.len() * 16 < self.buckets.capacity() {
            self.buckets = HashTable::with_capacity(self.len() * 2);
        }
        self.order.clear();
        self.positions.clear();
        self.texts.clear();
    }

    /// Visits every entry, in order.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(Bucket, StoredKey<'_, K>, &mut V)) {
        for bucket in self.order.iter().map(|&bucket| bucket as Bucket) {
            let (stored, value) = self.buckets.get_bucket_mut(bucket).expect(IN_USE);
            visit(bucket, StoredKey { stored, texts: &self.texts }, value);
        }
    }
}

#[inline(always)]
fn place<T>(buckets: &mut HashTable<T>, hash: u64, entry: T) -> u32 {
    buckets.insert_unique(hash, entry, |_| unreachable!("the table has room")).bucket_index() as u32
}

#[inline(always)]
fn take<T>(buckets: &mut HashTable<T>, bucket: Bucket) -> T {
    buckets.get_bucket_entry(bucket).ok().expect(IN_USE).remove().0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::field::Text;

    #[test]
    fn behaves_like_a_list_of_distinct_keys() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut table = Table::<Text, usize>::default();
        let mut model: Vec<(String, usize)> = Vec::new();
        for step in 0..20_000 {
            let key = random.u32(..300).to_string().repeat(random.usize(..3) * 4);
            let position = model.iter().position(|(other, _)| *other == key);
            let bucket = table.find(Text::probe(&key, &[]));
            assert_eq!(bucket, position.and_then(|position| table.in_order().nth(position)));
            match bucket.zip(position) {
                Some((bucket, position)) if random.bool() => {
                    assert_eq!(table.remove(bucket), model.swap_remove(position).1);
                }
                Some((bucket, _)) => assert_eq!(table.key(bucket).view(), key),
                None => {
                    table.insert(Text::probe(&key, &[]), step);
                    model.push((key, step));
                }
            }
            if step % 5_000 == 4_999 {
                let mut drained = Vec::new();
                let taken = table.drain(|key, value| {
                    drained.push((key.view().to_owned(), value));
                    Ok::<_, ()>(())
                });
                assert_eq!((taken, drained), (Ok(()), std::mem::take(&mut model)));
            }
        }
    }

    #[test]
    fn the_text_of_removed_keys_is_let_go() {
        let mut table = Table::<Text, ()>::default();
        table.insert(Text::probe("a long key that stays in the table", &[]), ());
        for round in 0..10_000 {
            let bucket =
                table.insert(Text::probe(&format!("a long key that comes and goes {round}"), &[]), ());
            table.remove(bucket);
        }
        assert!(table.texts.len() < 200);
    }
}
