use dfir_rs::dfir_syntax;
use dfir_rs::util::iter_batches_stream;

use super::{BATCH_ROWS, Streams, Totals, add_pair};

/// One batch a tick.
pub fn plain(streams: &'static Streams, _workers: usize) -> [Totals; 1] {
    let left = iter_batches_stream(streams.left.iter().copied(), BATCH_ROWS);
    let right = iter_batches_stream(streams.right.iter().copied(), BATCH_ROWS);
    let mut totals = (0, 0);
    let output = &mut totals;
    dfir_syntax! {
        source_stream(left) -> [build]pairs;
        source_stream(right) -> [probe]pairs;
        pairs = join_multiset_half::<'tick>()
            -> for_each(|(_, (right, left))| add_pair(output, left, right));
    }
    .run_available_sync();
    [totals]
}
