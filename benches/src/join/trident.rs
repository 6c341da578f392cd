use trident::prelude::*;

use super::{BATCH_ROWS, Streams, Totals, grand_total};

pub fn run(streams: &'static Streams, workers: usize) -> [Totals; 1] {
    let mut per_batch = Vec::new();
    trident! {
        spout left(key: u64, a: u64) = FixedBatch::of(streams.left.chunks(BATCH_ROWS));
        spout right(key: u64, b: u64) = FixedBatch::of(streams.right.chunks(BATCH_ROWS));
        left.join(right, key)
            .with(product = |a, b| a * b)
            .aggregate(pairs = Count(), sum = Sum(product))
            .sink(&mut per_batch);
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    grand_total(per_batch)
}
