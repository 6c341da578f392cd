//! Things to do at a time: sessions to close, rows and keys to let go.

use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use crate::time::Nanos;

/// Items by their time; those of one time in the order in which they were added.
pub(crate) struct Agenda<T> {
    /// Most come nearly in order, and are put in their place here.
    in_order: VecDeque<Item<T>>,
    others: BinaryHeap<Item<T>>,
    added: u64,
}

/// How far from the end an item may belong to count as nearly in order.
const REACH: usize = 64;

/// The first is the greatest.
struct Item<T> {
    place: (Nanos, u64),
    value: T,
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self { in_order: VecDeque::new(), others: BinaryHeap::new(), added: 0 }
    }
}

impl<T> Agenda<T> {
    pub fn add(&mut self, at: Nanos, value: T) {
        self.added += 1;
        let item = Item { place: (at, self.added), value };
        match self.in_order.iter().rev().take(REACH).take_while(|later| later.place.0 > at).count() {
            REACH => self.others.push(item),
            later => self.in_order.insert(self.in_order.len() - later, item),
        }
    }

    pub fn next(&self) -> Option<Nanos> {
        self.in_order.front().max(self.others.peek()).map(|first| first.place.0)
    }

    /// The first item, if it is due by `now`.
    pub fn take_due(&mut self, now: Nanos) -> Option<(Nanos, T)> {
        let is_due = |item: &Item<T>| item.place.0 <= now;
        let item = match self.in_order.front() > self.others.peek() {
            true => self.in_order.pop_front_if(|first| is_due(first)),
            false => self.others.peek_mut().filter(|first| is_due(first)).map(PeekMut::pop),
        };
        item.map(|Item { place: (at, _), value }| (at, value))
    }
}

impl<T> Ord for Item<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.place.cmp(&self.place)
    }
}

impl<T> PartialOrd for Item<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Item<T> {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl<T> Eq for Item<T> {}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn gives_items_by_time_and_then_by_arrival() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut agenda, mut model) = (Agenda::default(), BTreeSet::new());
        for step in 0..20_000 {
            let at = step / 4 + if random.bool() { 300 } else { random.i64(0..300) };
            agenda.add(at, step);
            model.insert((at, step));
            assert_eq!(agenda.next(), model.first().map(|&(at, _)| at));
            let due: Vec<_> = model.extract_if(..(step / 4 + 1, 0), |_| true).collect();
            assert!(std::iter::from_fn(|| agenda.take_due(step / 4)).eq(due));
        }
    }
}
