use renoir::prelude::*;

use super::{Event, WINDOW_MS, WindowSum, sum_per_key, window_start, windows};
use crate::engines::renoir::{batch_mode, merge_sums, parallel_source, run};

/// One replica reads, since Renoir drops a row that is older than the first window of its key, even
/// if the watermark has not passed it.
pub fn plain(events: &'static [Event], workers: usize) -> impl Iterator<Item = WindowSum> {
    let sums = run(workers, |context| {
        let mut open_window = None;
        context
            .stream_iter(events.iter().copied())
            .batch_mode(batch_mode())
            .add_timestamps(
                // Renoir starts a key's windows at its first timestamp; rounding down aligns them.
                |&(time, ..)| window_start(time),
                move |_, &start| (open_window.replace(start) != Some(start)).then_some(start - 1),
            )
            .group_by(|&(_, key, _)| key)
            .window(EventTimeWindow::tumbling(WINDOW_MS))
            .fold((0, 0), |(latest, sum), &(time, _, value)| {
                *latest = time;
                *sum += value;
            })
            .collect_vec()
    });
    sums.into_iter().map(|(key, (time, sum))| (window_start(time), key, sum))
}

/// With the window as part of the key: faster, but no sum is known until the input ends.
pub fn plain_grouped(events: &'static [Event], workers: usize) -> impl Iterator<Item = WindowSum> {
    let sums = run(workers, |context| {
        parallel_source(context, |share| share.slice(events).iter().copied())
            .group_by_sum(|&(time, key, _)| (window_start(time), key), |(.., value)| value)
            .collect_vec()
    });
    sums.into_iter().map(|((start, key), sum)| (start, key, sum))
}

pub fn tuned(events: &'static [Event], workers: usize) -> impl Iterator<Item = WindowSum> {
    let sums = run(workers, |context| {
        let partial_sums =
            parallel_source(context, |share| windows(share.slice(events))).flat_map(|(start, window)| {
                let sums = sum_per_key(window).into_iter();
                sums.map(|(key, sum)| ((start, key), sum)).collect::<Vec<_>>()
            });
        merge_sums(partial_sums)
    });
    sums.into_iter().map(|((start, key), sum)| (start, key, sum))
}
