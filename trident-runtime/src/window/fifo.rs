//! A queue of accumulators whose total costs two merges, however long it is.
//!
//! The older part keeps, for each item, the total from it to that part's end; the newer part keeps one running
//! total. When the older part runs out, the newer one becomes it, which costs one merge per item, once.
//! These totals are made only once the queue has been long.

use crate::aggregate::Agg;
use crate::fault::Flow;
use crate::table::ShortQueue;

/// Up to this many items are merged anew for each total, which is quicker than keeping totals.
const SHORT: usize = 4;

pub(super) struct Item<Acc> {
    pub(super) position: i64,
    /// When its rows came, compared with those of other items.
    pub(super) arrival: u64,
    pub(super) acc: Acc,
}

pub(super) struct Fifo<Acc> {
    pub(super) items: ShortQueue<[Item<Acc>; 2]>,
    /// The totals of the older part; the last is that of all of it. Unused if accumulators grow with their rows,
    /// since these totals would then take the square of the memory.
    older: Vec<Acc>,
    newer: Option<Acc>,
    /// How many items, from the front, the two parts cover.
    summed: usize,
    /// How many items have to leave before the rest are in their order of arrival.
    disordered: usize,
}

impl<Acc> Default for Fifo<Acc> {
    fn default() -> Self {
        Self { items: ShortQueue::default(), older: Vec::new(), newer: None, summed: 0, disordered: 0 }
    }
}

fn total<'a, A: Agg<Acc: 'a>>(agg: &A, parts: impl IntoIterator<Item = &'a A::Acc>) -> Flow<A::Acc> {
    let mut total = agg.start();
    parts.into_iter().try_for_each(|part| agg.merge(&mut total, agg.copy(part)))?;
    Ok(total)
}

impl<Acc> Fifo<Acc> {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Positions must not fall.
    pub fn push<A: Agg<Acc = Acc>>(&mut self, agg: &A, position: i64, arrival: u64, acc: Acc) -> Flow {
        if self.items.last().is_some_and(|last| last.arrival > arrival) {
            self.disordered = self.items.len();
        }
        self.items.add(Item { position, arrival, acc }, 0);
        if !A::GROWS && (self.summed > 0 || self.items.len() > SHORT) {
            for item in &self.items[self.summed..] {
                agg.merge(self.newer.get_or_insert_with(|| agg.start()), agg.copy(&item.acc))?;
            }
            self.summed = self.items.len();
        }
        Ok(())
    }

    pub fn drop_before<A: Agg<Acc = Acc>>(&mut self, agg: &A, position: i64) -> Flow {
        while self.items.first().is_some_and(|first| first.position < position) {
            self.items.drop_first(1);
            self.disordered = self.disordered.saturating_sub(1);
            if self.summed == 0 {
                continue;
            }
            self.summed -= 1;
            if self.older.pop().is_none() {
                self.newer = None;
                for item in self.items.iter().rev() {
                    self.older.push(total(agg, [&item.acc].into_iter().chain(self.older.last()))?);
                }
            }
        }
        Ok(())
    }

    /// All items merged, in their order of arrival.
    pub fn total<A: Agg<Acc = Acc>>(&self, agg: &A) -> Flow<Acc> {
        match (self.disordered, self.summed) {
            (0, 0) => return total(agg, self.items.iter().map(|item| &item.acc)),
            (0, _) => return total(agg, self.older.last().into_iter().chain(&self.newer)),
            _ => {}
        }
        let mut items: Vec<_> = self.items.iter().collect();
        items.sort_by_key(|item| item.arrival);
        total(agg, items.into_iter().map(|item| &item.acc))
    }
}
