//! The keyed table behind every aggregate and state.
//!
//! Entries lie densely in the order of insertion, and a separate array of slots finds them. So the order of
//! output never depends on the hash's seed, keys that come early (in skewed data, the hot ones) share cache
//! lines, and an entry's index can stand for its key.

use std::convert::Infallible;
use std::ops::Range;

use crate::field::{Chunk, KeyKind, Kind};
use crate::hash::Mixer;

/// Keys with values, in order, with no way to look one up.
#[derive(Clone)]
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
    #[inline]
    pub fn len(&self) -> usize {
        self.list.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, key: K::Probe<'_>, value: V) {
        self.list.push((K::store(key, &mut self.texts), value));
    }

    #[inline(always)]
    pub fn probe(&self, index: usize) -> K::Probe<'_> {
        K::reload(&self.list[index].0, &self.texts)
    }

    #[inline(always)]
    pub fn key(&self, index: usize) -> K::View<'_> {
        K::view(&self.list[index].0, &self.texts)
    }

    #[inline(always)]
    pub fn value(&self, index: usize) -> &V {
        &self.list[index].1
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

    pub fn clear(&mut self) {
        self.list.clear();
        self.texts.clear();
    }
}

/// A key on its way out of a table.
pub struct StoredKey<'a, K: KeyKind> {
    stored: &'a K::Stored,
    texts: &'a str,
}

impl<'a, K: KeyKind> StoredKey<'a, K> {
    #[inline(always)]
    pub fn probe(&self) -> K::Probe<'a> {
        K::reload(self.stored, self.texts)
    }

    #[inline(always)]
    pub fn view(&self) -> K::View<'a> {
        K::view(self.stored, self.texts)
    }
}

/// A slot without an entry. It is out of bounds for the entries, so one check covers both.
const EMPTY: u32 = u32::MAX;
/// Beyond this many entries a table has outgrown a core's own cache.
const CACHED_ENTRIES: usize = 1 << 16;
/// How many rows are looked up ahead of their use in a table that is not cached.
const LOOKAHEAD: usize = 128;

/// A hash table that keeps the order of insertion.
#[derive(Clone)]
pub struct Table<K: KeyKind, V> {
    entries: Entries<K, V>,
    /// Indexes of entries, placed by linear probing. The length is a power of two or zero, and at least half
    /// are empty.
    slots: Vec<u32>,
    /// A hash shifted right by this is a slot.
    shift: u32,
    mixer: Mixer,
    /// Removals since the texts were last compacted.
    removed: usize,
}

impl<K: KeyKind, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { entries: Entries::default(), slots: Vec::new(), shift: 63, mixer: Mixer::secret(), removed: 0 }
    }
}

impl<K: KeyKind, V> std::ops::Deref for Table<K, V> {
    type Target = Entries<K, V>;

    #[inline(always)]
    fn deref(&self) -> &Entries<K, V> {
        &self.entries
    }
}

/// A collision costs a wrongly guessed branch, so small tables are kept very sparse; in large ones, memory
/// counts for more.
fn slots_for(entries: usize) -> usize {
    let sparse = (entries * if entries <= 16 { 2 } else { 8 }).min(CACHED_ENTRIES * 4);
    sparse.max(entries * 2).max(2).next_power_of_two()
}

impl<K: KeyKind, V> Table<K, V> {
    #[inline(always)]
    fn home(&self, key: K::Probe<'_>) -> usize {
        (self.mixer.hash::<K>(key) >> self.shift) as usize
    }

    #[inline(always)]
    fn after(&self, slot: usize) -> usize {
        (slot + 1) & (self.slots.len() - 1)
    }

    /// The key's index, or else the slot where it would go.
    #[inline(always)]
    fn search(&self, key: K::Probe<'_>) -> Result<usize, usize> {
        if K::UNIT.is_some() && !self.is_empty() {
            return Ok(0);
        }
        let mut slot = self.home(key);
        loop {
            let index = *self.slots.get(slot).ok_or(slot)? as usize;
            let (stored, _) = self.entries.list.get(index).ok_or(slot)?;
            if K::matches(key, stored, &self.entries.texts) {
                return Ok(index);
            }
            std::hint::cold_path();
            slot = self.after(slot);
        }
    }

    #[inline(always)]
    pub fn find(&self, key: K::Probe<'_>) -> Option<usize> {
        self.search(key).ok()
    }

    /// The key's index; a new key gets the next one, with the value that `init` makes.
    #[inline(always)]
    pub fn index(&mut self, key: K::Probe<'_>, init: impl FnOnce() -> V) -> usize {
        self.search(key).unwrap_or_else(|slot| {
            std::hint::cold_path();
            self.entries.push(key, init());
            self.place_last(slot)
        })
    }

    #[inline]
    fn place_last(&mut self, slot: usize) -> usize {
        let index = self.len() - 1;
        // The number of slots that a table needs changes only as it passes a power of two.
        if index & index.wrapping_sub(1) == 0 && slots_for(index + 1) > self.slots.len() {
            self.rebuild(slots_for(index + 1));
        } else {
            self.slots[slot] = index as u32;
        }
        index
    }

    #[inline(never)]
    fn rebuild(&mut self, slots: usize) {
        assert!(self.len() < 1 << 31, "one task cannot hold more than 2^31 keys; raise `parallelism_hint`");
        self.slots.clear();
        self.slots.resize(slots, EMPTY);
        self.shift = 64 - slots.ilog2();
        self.place_from(0);
    }

    fn place_from(&mut self, first: usize) {
        for index in first..self.len() {
            let slot = self.slot_of(index, EMPTY);
            self.slots[slot] = index as u32;
        }
    }

    /// The first slot that holds `content`, on the way from the home of the entry at `index`.
    #[inline(always)]
    fn slot_of(&self, index: usize, content: u32) -> usize {
        let mut slot = self.home(self.probe(index));
        while self.slots[slot] != content {
            slot = self.after(slot);
        }
        slot
    }

    #[inline(always)]
    pub fn value_mut(&mut self, index: usize) -> &mut V {
        &mut self.entries.list[index].1
    }

    #[inline(always)]
    pub fn entry(&mut self, key: K::Probe<'_>, init: impl FnOnce() -> V) -> &mut V {
        let index = self.index(key, init);
        self.value_mut(index)
    }

    /// Moves in entries whose keys are all new. No keys are compared, so the waits for memory overlap.
    pub fn append(&mut self, new: &mut Entries<K, V>) {
        let first = self.len();
        let Ok(()) = new.drain(|key, value| Ok::<_, Infallible>(self.entries.push(key.probe(), value)));
        if slots_for(self.len()) > self.slots.len() {
            self.rebuild(slots_for(self.len()));
        } else {
            self.place_from(first);
        }
    }

    /// Removes the entry at `index`. The last entry takes its place.
    pub fn swap_remove(&mut self, index: usize) -> V {
        // Close the gap: an entry further on moves up unless that would put it before its home.
        let mut gap = self.slot_of(index, index as u32);
        let mut slot = self.after(gap);
        let mask = self.slots.len() - 1;
        while self.slots[slot] != EMPTY {
            let home = self.home(self.probe(self.slots[slot] as usize));
            if slot.wrapping_sub(home) & mask >= slot.wrapping_sub(gap) & mask {
                self.slots[gap] = self.slots[slot];
                gap = slot;
            }
            slot = self.after(slot);
        }
        self.slots[gap] = EMPTY;

        let last = self.len() - 1;
        if index != last {
            let slot = self.slot_of(last, last as u32);
            self.slots[slot] = index as u32;
        }
        let (_, value) = self.entries.list.swap_remove(index);
        self.removed += 1;
        if self.removed > self.len() && !self.entries.texts.is_empty() {
            self.compact_texts();
        }
        value
    }

    fn compact_texts(&mut self) {
        let old = std::mem::take(&mut self.entries.texts);
        for (stored, _) in &mut self.entries.list {
            *stored = K::store(K::reload(stored, &old), &mut self.entries.texts);
        }
        self.removed = 0;
    }

    /// Hands over every entry, in order, and stays ready for about as many again.
    #[inline(always)]
    pub fn drain<E>(&mut self, take: impl FnMut(StoredKey<'_, K>, V) -> Result<(), E>) -> Result<(), E> {
        if self.is_empty() {
            return Ok(());
        }
        let slots = slots_for(self.len());
        let result = self.entries.drain(take);
        self.rebuild(slots);
        result
    }

    /// The next rows of `chunk` to work on, from `start`, with their entries brought into the cache.
    ///
    /// A lookup waits for memory twice and then branches on what it found, which keeps the processor from
    /// starting the next. These loops have no such branch, so their waits overlap.
    #[inline(always)]
    pub fn look_ahead<R: Kind>(&self, chunk: &Chunk<(K, R)>, start: usize) -> Range<usize> {
        if self.len() <= CACHED_ENTRIES {
            return start..chunk.len().min(start + CACHED_ENTRIES / 8);
        }
        let rows = start..chunk.len().min(start + LOOKAHEAD);
        let probe = |row| K::probe(chunk.get(row).0, chunk.text());
        let mut indexes = [EMPTY; LOOKAHEAD];
        for (index, row) in indexes.iter_mut().zip(rows.clone()) {
            *index = self.slots[self.home(probe(row))];
        }
        let last = self.len() - 1;
        for (index, row) in indexes.into_iter().zip(rows.clone()) {
            let (stored, _) = &self.entries.list[last.min(index as usize)];
            std::hint::black_box(K::matches(probe(row), stored, &self.entries.texts));
        }
        rows
    }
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
            assert_eq!(table.find(Text::probe(&key, &[])), position);
            match position {
                Some(index) if random.bool() => {
                    assert_eq!(table.swap_remove(index), model.swap_remove(index).1)
                }
                Some(index) => assert_eq!(table.key(index), key),
                None => {
                    assert_eq!(table.index(Text::probe(&key, &[]), || step), model.len());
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
        table.index(Text::probe("a long key that stays in the table", &[]), || ());
        for round in 0..10_000 {
            let index =
                table.index(Text::probe(&format!("a long key that comes and goes {round}"), &[]), || ());
            table.swap_remove(index);
        }
        assert!(table.entries.texts.len() < 200);
    }
}
