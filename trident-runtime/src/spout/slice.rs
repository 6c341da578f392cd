//! Slices as spouts: read in place, with no copy.

use super::common::one_partition;
use super::source::{Read, Reading, Records, Source};
use crate::error::BoxError;

/// Batches start small, so that first results and a stop come soon, and double until they are cheap.
const FIRST_ROWS: usize = 1 << 10;
const MOST_ROWS: usize = 1 << 17;

pub struct Slice<'a, T> {
    rest: &'a [T],
    per_task: usize,
}

impl<'a, T: Sync> Source for Slice<'a, T> {
    type Row = T;
    type Block = &'a [T];

    fn resume(&mut self, _: Option<&str>, _: &Reading<'_, T>) -> Result<(), BoxError> {
        Err("a slice may hold other rows in each run; if it only ever grows, write `iter(rows).resumable()`"
            .into())
    }

    fn read(&mut self, block: &mut &'a [T], reading: &Reading<'_, T>) -> Result<Read, BoxError> {
        (*block, self.rest) = self.rest.split_at(reading.portion(self.per_task).min(self.rest.len()));
        self.per_task = (self.per_task * 2).min(MOST_ROWS);
        Ok(if block.is_empty() { Read::End } else { Read::Block })
    }
}

one_partition!(['a, T: Sync] &'a [T] => Slice<'a, T>, Records, |rest| Slice { rest, per_task: FIRST_ROWS });
one_partition!(['a, T: Sync] &'a Vec<T> => Slice<'a, T>, Records, |rest| Slice { rest, per_task: FIRST_ROWS });
one_partition!(['a, T: Sync, const N: usize] &'a [T; N] => Slice<'a, T>, Records, |rest| Slice { rest, per_task: FIRST_ROWS });
