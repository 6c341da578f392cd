//! Things to do at a time: sessions to close, rows and keys to let go.

use std::cmp::Ordering;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, VecDeque};

use crate::time::Nanos;

/// Items by their time; those of one time in the order in which they were added.
pub(crate) struct Agenda<T> {
    in_order: VecDeque<Item<T>>,
    /// Those that came out of order, with the earliest of their times. They are sorted together once that is due.
    unsorted: (Vec<Item<T>>, Option<Nanos>),
    /// Those that were too few to pay for sorting in.
    others: BinaryHeap<Item<T>>,
    added: u64,
}

/// The first is the greatest.
struct Item<T> {
    place: (Nanos, u64),
    value: T,
}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self { in_order: VecDeque::new(), unsorted: (Vec::new(), None), others: BinaryHeap::new(), added: 0 }
    }
}

impl<T> Agenda<T> {
    pub fn add(&mut self, at: Nanos, value: T) {
        self.added += 1;
        let (item, (unsorted, earliest)) = (Item { place: (at, self.added), value }, &mut self.unsorted);
        if self.in_order.back().is_none_or(|last| last.place.0 <= at) {
            return self.in_order.push_back(item);
        }
        *earliest = Some(earliest.map_or(at, |earliest| earliest.min(at)));
        unsorted.push(item);
    }

    pub fn next(&self) -> Option<Nanos> {
        let sorted = self.in_order.front().max(self.others.peek()).map(|first| first.place.0);
        sorted.into_iter().chain(self.unsorted.1).min()
    }

    /// The first item, if it is due by `now`.
    pub fn take_due(&mut self, now: Nanos) -> Option<(Nanos, T)> {
        if let Some(earliest) = self.unsorted.1.take_if(|earliest| *earliest <= now) {
            self.sort_in(earliest);
        }
        let is_due = |item: &Item<T>| item.place.0 <= now;
        let item = match self.in_order.front() > self.others.peek() {
            true => self.in_order.pop_front_if(|first| is_due(first)),
            false => self.others.peek_mut().filter(|first| is_due(first)).map(PeekMut::pop),
        };
        item.map(|Item { place: (at, _), value }| (at, value))
    }

    #[inline(never)]
    fn sort_in(&mut self, earliest: Nanos) {
        let (unsorted, first) =
            (&mut self.unsorted.0, self.in_order.partition_point(|it| it.place.0 < earliest));
        if self.in_order.len() - first > unsorted.len() * 4 {
            return self.others.extend(unsorted.drain(..));
        }
        unsorted.extend(self.in_order.drain(first..));
        unsorted.sort_unstable_by_key(|item| i128::from(item.place.0) << 64 | i128::from(item.place.1));
        self.in_order.extend(unsorted.drain(..));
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
            // Stretches with many out of order take turns with those that have a few.
            let one_in = if step / 2_000 % 2 == 0 { 2 } else { 100 };
            let at = step / 4 + if random.u8(..one_in) > 0 { 300 } else { random.i64(0..300) };
            agenda.add(at, step);
            model.insert((at, step));
            assert_eq!(agenda.next(), model.first().map(|&(at, _)| at));
            let due: Vec<_> = model.extract_if(..(step / 4 + 1, 0), |_| true).collect();
            assert!(std::iter::from_fn(|| agenda.take_due(step / 4)).eq(due));
        }
    }
}
