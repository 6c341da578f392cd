use foldhash::HashMap;
use renoir::block::group_by_hash;
use renoir::prelude::*;

use super::parcel::Parcel;
use super::{Row, advance};
use crate::engines::renoir::{batch_mode, parallel_source, pre_aggregate, run};
use crate::toolkit::routing_hash;

const BATCH_ROWS: usize = 16 * 1024;

/// One replica reads, since Renoir keeps order only between one sender and one receiver.
pub fn plain(rows: &'static [Row], workers: usize) -> Vec<Row> {
    run(workers, |context| {
        context
            .stream_iter(rows.iter().cloned())
            .batch_mode(batch_mode())
            // `group_by` would clone each key once more.
            .repartition_by(Replication::Unlimited, |(key, _)| routing_hash(key))
            .to_keyed()
            .fold(0, advance)
            .collect_vec()
    })
}

/// Replicas read batches in turn, and each owner puts its parcels back in order.
pub fn tuned(rows: &'static [Row], workers: usize) -> Vec<Row> {
    let addresses: Vec<_> = (0..workers).map(|replica| address_of(replica, workers)).collect();
    run(workers, |context| {
        let parcels = parallel_source(context, |share| share.deal(rows.chunks(BATCH_ROWS)))
            .batch_mode(BatchMode::single())
            .flat_map(move |(position, batch)| {
                Parcel::split(batch, workers).into_iter().map(move |parcel| (position, parcel))
            })
            .repartition_by(Replication::Unlimited, move |(_, parcel)| addresses[parcel.owner])
            .batch_mode(batch_mode());

        let mut early = HashMap::default();
        let mut next = 0;
        pre_aggregate(parcels, move |states, (position, parcel)| {
            early.insert(position, parcel);
            while let Some(parcel) = early.remove(&next) {
                parcel.apply(states);
                next += 1;
            }
        })
        .collect_vec()
    })
}

/// A number that `repartition_by`, which hashes it, sends to `replica`.
fn address_of(replica: usize, replicas: usize) -> u64 {
    (0..u64::MAX)
        .find(|address| group_by_hash(address) as usize % replicas == replica)
        .expect("the hash reaches every replica")
}
