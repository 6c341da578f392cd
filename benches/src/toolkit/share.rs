//! Dividing input among workers.

use std::ops::Range;

/// One worker's place among its peers.
#[derive(Clone, Copy)]
pub struct Share {
    pub index: usize,
    pub workers: usize,
}

impl Share {
    /// This worker's contiguous part of `0..len`.
    pub fn range(self, len: usize) -> Range<usize> {
        len * self.index / self.workers..len * (self.index + 1) / self.workers
    }

    /// This worker's contiguous part of `rows`.
    pub fn slice<T>(self, rows: &[T]) -> &[T] {
        &rows[self.range(rows.len())]
    }

    /// The items that this worker gets when they are dealt out in turn, with their positions.
    pub fn deal<I: Iterator>(self, items: I) -> impl Iterator<Item = (u64, I::Item)> {
        (0..).zip(items).skip(self.index).step_by(self.workers)
    }
}
