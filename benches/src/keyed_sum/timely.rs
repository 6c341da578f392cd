use std::iter;

use foldhash::HashMap;
use timely::dataflow::channels::pact::Exchange;

use super::{Row, sum_slice};
use crate::engines::timely::{BATCH_ROWS, Output, Stream, fold, pre_aggregate, run};
use crate::toolkit::add_all;
use crate::toolkit::share::Share;

/// Larger than a batch of copied rows, since a borrowed slice need not fit in the cache.
const SLICE_ROWS: usize = 128 * 1024;

/// Sends every row to its key's owner, which suits keys that hardly repeat.
pub fn plain(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    run(workers, |share| batches(rows, share), sum_per_key).into_iter().flatten()
}

pub fn plain_two_phase(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    let source = |share| batches(rows, share);
    let sums = run(workers, source, |rows, sums| {
        let add = |sums: &mut HashMap<u64, u64>, (key, value)| *sums.entry(key).or_default() += value;
        sum_per_key(pre_aggregate(rows, add), sums)
    });
    sums.into_iter().flatten()
}

pub fn tuned(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    let source = |share: Share| (0..).zip(share.slice(rows).chunks(SLICE_ROWS).map(iter::once));
    let sums = run(workers, source, |slices, sums| sum_per_key(pre_aggregate(slices, sum_slice), sums));
    sums.into_iter().flatten()
}

fn batches(rows: &[Row], share: Share) -> impl Iterator<Item = (u64, impl Iterator<Item = Row>)> {
    (0..).zip(share.slice(rows).chunks(BATCH_ROWS).map(|batch| batch.iter().copied()))
}

fn sum_per_key(rows: Stream<'_, Row>, sums: Output<HashMap<u64, u64>>) -> Stream<'_, ()> {
    let by_key = Exchange::new(|&(key, _): &Row| key);
    fold(rows, by_key, sums, |sums, rows| add_all(sums, rows.drain(..)))
}
