use std::path::Path;

use super::orders::Order;
use super::{Total, sum_block};
use crate::engines::renoir::{batch_mode, merge_sums, parallel_source, pre_aggregate, run};
use crate::word_count::reading;

pub fn plain(path: &'static Path, workers: usize) -> Vec<Total> {
    run(workers, |context| {
        context
            .stream_csv::<Order>(path)
            .batch_mode(batch_mode())
            .filter(|order| order.quantity > 1)
            .group_by_sum(|order| order.country.clone(), |order| order.cents)
            .collect_vec()
    })
}

pub fn tuned(path: &'static Path, workers: usize) -> Vec<Total> {
    run(workers, |context| {
        let blocks = parallel_source(context, |share| reading::blocks(path, share));
        merge_sums(pre_aggregate(blocks, sum_block))
    })
}
