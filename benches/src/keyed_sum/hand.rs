use foldhash::HashMap;

use super::{Row, sum_slice};
use crate::toolkit::threads::{PartitionedFold, on_each_worker};
use crate::toolkit::{add_all, part_of, routing_hash};

/// Each worker sums its share in place; the tables are small, so merging them costs nothing.
pub fn few_keys(rows: &'static [Row], workers: usize) -> HashMap<u64, u64> {
    let partial_sums = on_each_worker(workers, |share| {
        let mut sums = HashMap::default();
        sum_slice(&mut sums, share.slice(rows));
        sums
    });
    let mut sums = HashMap::default();
    add_all(&mut sums, partial_sums.into_iter().flatten());
    sums
}

pub fn many_keys(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    const PARTS: usize = 128;
    let fold = PartitionedFold { workers, parts: PARTS, rows_per_round: 4 << 20 };
    let route = |&(key, value): &Row| (part_of(routing_hash(key), PARTS), (key, value));
    fold.run(rows, route, sum_slice).into_iter().flatten()
}
