use super::{Row, sum_slice};
use crate::engines::renoir::{merge_sums, parallel_source, pre_aggregate, run};

const SLICE_ROWS: usize = 128 * 1024;

pub fn plain(rows: &'static [Row], workers: usize) -> Vec<Row> {
    run(workers, |context| {
        parallel_source(context, |share| share.slice(rows).iter().copied())
            .group_by_fold(
                |&(key, _)| key,
                0,
                |sum, (_, value)| *sum += value,
                |sum, partial| *sum += partial,
            )
            .collect_vec()
    })
}

pub fn tuned(rows: &'static [Row], workers: usize) -> Vec<Row> {
    run(workers, |context| {
        let slices = parallel_source(context, |share| share.slice(rows).chunks(SLICE_ROWS));
        merge_sums(pre_aggregate(slices, sum_slice))
    })
}
