//! Things to do at a time: sessions to close, rows and keys to let go.

use std::collections::BTreeMap;

use crate::time::Nanos;

/// Items by their time; those of one time in the order in which they were added.
pub(crate) struct Agenda<T> {
    items: BTreeMap<(Nanos, u64), T>,
    added: u64,
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self { items: BTreeMap::new(), added: 0 }
    }
}

impl<T> Agenda<T> {
    pub fn add(&mut self, at: Nanos, item: T) {
        self.added += 1;
        self.items.insert((at, self.added), item);
    }

    pub fn next(&self) -> Option<Nanos> {
        self.items.first_key_value().map(|(&(at, _), _)| at)
    }

    /// The first item, if it is due by `now`.
    pub fn take_due(&mut self, now: Nanos) -> Option<(Nanos, T)> {
        let ((at, _), item) = self.items.first_entry().filter(|first| first.key().0 <= now)?.remove_entry();
        Some((at, item))
    }
}
