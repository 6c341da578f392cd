use super::hash_join::HashJoin;
use super::{BATCH_ROWS, Row, Streams, Totals, add_pair, add_totals};
use crate::engines::renoir::{parallel_source, run};

/// Renoir has no batches, so a row's batch becomes part of its key. `window_join` would not do: it
/// drops a row that is older than its key's first window, even if the watermark has not passed it.
pub fn plain(streams: &'static Streams, workers: usize) -> Vec<Totals> {
    run(workers, |context| {
        let numbered = |rows: &'static [Row]| {
            parallel_source(context, |share| {
                share
                    .deal(rows.chunks(BATCH_ROWS))
                    .flat_map(|(batch, rows)| rows.iter().map(move |&(key, value)| ((batch, key), value)))
            })
        };
        numbered(&streams.left)
            .join(numbered(&streams.right), |&(key, _)| key, |&(key, _)| key)
            .drop_key()
            .fold_assoc((0, 0), |totals, ((_, left), (_, right))| add_pair(totals, left, right), add_totals)
            .collect_vec()
    })
}

/// Replicas take whole batches in turn, so no row is copied or exchanged.
pub fn tuned(streams: &'static Streams, workers: usize) -> Vec<Totals> {
    run(workers, |context| {
        let mut table = HashJoin::default();
        parallel_source(context, |share| share.deal(streams.batches()))
            .rich_map(move |(_, (left, right))| table.join(left, right))
            .fold_assoc((0, 0), add_totals, add_totals)
            .collect_vec()
    })
}
