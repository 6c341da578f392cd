//! A window's start is the timestamp of its rows, so the frontier closes the windows.

use foldhash::HashMap;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::Map;

use super::{Event, WindowSum, sum_per_key, windows};
use crate::engines::timely::{Builder, Output, Stream, fold_per_time, run};
use crate::toolkit::add_all;
use crate::toolkit::share::Share;

/// Many times the number of keys, so that summing a batch shrinks it.
const BATCH_ROWS: usize = 32 * 1024;

pub fn plain(events: &'static [Event], workers: usize) -> impl Iterator<Item = WindowSum> {
    let source = |share: Share| {
        windows(events).flat_map(move |(start, window)| {
            share
                .slice(window)
                .chunks(BATCH_ROWS)
                .map(move |batch| (start as u64, batch.iter().map(|&(_, key, value)| (key, value))))
        })
    };
    let sums = run(workers, source, |rows, closed| sum_per_window(sum_per_batch(rows), closed));
    sums.into_iter().flatten()
}

pub fn tuned(events: &'static [Event], workers: usize) -> impl Iterator<Item = WindowSum> {
    let source =
        |share: Share| windows(events).map(move |(start, window)| (start as u64, [share.slice(window)]));
    let sums = run(workers, source, |slices, closed| sum_per_window(slices.flat_map(sum_per_key), closed));
    sums.into_iter().flatten()
}

/// Timely's exchange costs more than a table lookup, so it pays to sum before it.
fn sum_per_batch(rows: Stream<'_, (u64, u64)>) -> Stream<'_, (u64, u64)> {
    rows.unary::<Builder<_>, _, _, _>(Pipeline, "SumPerBatch", |_, _| {
        let mut sums = HashMap::default();
        move |input, output| {
            input.for_each(|stamp, rows| {
                add_all(&mut sums, rows.drain(..));
                output.session(&stamp).give_iterator(sums.drain());
            });
        }
    })
}

fn sum_per_window(rows: Stream<'_, (u64, u64)>, closed: Output<Vec<WindowSum>>) -> Stream<'_, ()> {
    fold_per_time(
        rows,
        Exchange::new(|&(key, _): &(u64, u64)| key),
        |sums: &mut HashMap<u64, u64>, rows| add_all(sums, rows.drain(..)),
        move |start, sums| {
            let sums = sums.into_iter().map(|(key, sum)| (start as i64, key, sum));
            closed.borrow_mut().extend(sums);
        },
    )
}
