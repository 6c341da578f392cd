//! When each of a task's keys expires.

use crate::driver::keeper::Wish;
use crate::field::KeyKind;
use crate::table::{Agenda, StoredKey, Table};
use crate::time::Nanos;

pub(super) struct Ttl<K: KeyKind> {
    length: Nanos,
    expiries: Table<K, Nanos>,
    /// Each key once, at a time when it would have expired. A write does not move it here: that is put right
    /// when the time comes, so memory follows the keys and not the writes.
    agenda: Agenda<K::Owned>,
    wish: Wish,
}

impl<K: KeyKind> Ttl<K> {
    pub fn new(length: Nanos, wish: Wish) -> Self {
        Self { length, expiries: Table::default(), agenda: Agenda::default(), wish }
    }

    pub fn write(&mut self, key: &StoredKey<'_, K>, now: Nanos) {
        let expiry = now.saturating_add(self.length);
        *self.expiries.entry(key.probe(), || {
            self.agenda.add(expiry, K::own(key.view()));
            self.wish.set(self.agenda.next());
            expiry
        }) = expiry;
    }

    pub fn expire(&mut self, now: Nanos, mut remove: impl FnMut(K::Probe<'_>)) {
        while let Some((_, key)) = self.agenda.take_due(now) {
            let probe = K::probe(K::lend(&key), &[]);
            let bucket = self.expiries.find(probe).expect("a listed key has an expiry");
            match *self.expiries.value(bucket) {
                later if later > now => self.agenda.add(later, key),
                _ => {
                    self.expiries.remove(bucket);
                    remove(probe);
                }
            }
        }
        self.wish.set(self.agenda.next());
    }
}
