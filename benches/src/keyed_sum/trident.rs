use trident::prelude::*;

use super::Row;
use crate::engines::trident::rows_of;

/// The peers' job: one answer, when the input has ended.
pub fn at_the_end(rows: &'static [Row], workers: usize) -> Vec<Row> {
    let mut sums = Vec::new();
    trident! {
        spout rows(key: u64, value: u64) = rows;
        rows.whole_input().group_by(key).aggregate(sum = Sum(value)).sink(&mut sums);
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    sums
}

/// More than the peers do: the sums so far can be read after every batch.
pub fn in_a_state(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    let sums = State::new("sums");
    trident! {
        spout rows(key: u64, value: u64) = rows;
        rows.group_by(key).persistent_aggregate(&sums, sum = Sum(value));
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    rows_of(sums)
}
