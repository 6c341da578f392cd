//! When each of a task's keys expires.

use crate::driver::keeper::Wish;
use crate::field::KeyKind;
use crate::table::{Agenda, StoredKey, Table};
use crate::time::Nanos;

pub(super) struct Ttl<K: KeyKind> {
    length: Nanos,
    /// When each key was last written.
    writes: Table<K, Nanos>,
    /// Each key once, at a time when it would have expired. A write does not move it here: that is put right
    /// when the time comes, so memory follows the keys and not the writes.
    agenda: Agenda<K::Owned>,
    wish: Wish,
}

impl<K: KeyKind> Ttl<K> {
    pub fn new(length: Nanos, wish: Wish) -> Self {
        Self { length, writes: Table::default(), agenda: Agenda::default(), wish }
    }

    pub fn write(&mut self, key: K::Probe<'_>, own: impl FnOnce() -> K::Owned, now: Nanos) {
        *self.writes.entry(key, || {
            self.agenda.add(now.saturating_add(self.length), own());
            self.wish.set(self.agenda.next());
            now
        }) = now;
    }

    pub fn write_stored(&mut self, key: &StoredKey<'_, K>, now: Nanos) {
        self.write(key.probe(), || K::own(key.view()), now);
    }

    #[cfg(feature = "checkpoint")]
    pub fn written(&self, key: K::Probe<'_>) -> Option<Nanos> {
        self.writes.find(key).map(|bucket| *self.writes.value(bucket))
    }

    pub fn expire(&mut self, now: Nanos, mut remove: impl FnMut(K::Probe<'_>)) {
        while let Some((_, key)) = self.agenda.take_due(now) {
            let probe = K::probe(K::lend(&key), &[]);
            let bucket = self.writes.find(probe).expect("a listed key has an expiry");
            match self.writes.value(bucket).saturating_add(self.length) {
                later if later > now => self.agenda.add(later, key),
                _ => {
                    self.writes.remove(bucket);
                    remove(probe);
                }
            }
        }
        self.wish.set(self.agenda.next());
    }
}
