//! Workers read batches in turn. A batch's position is its timestamp, which restores the order.

use std::{iter, mem};

use foldhash::HashMap;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::vec::Map;

use super::parcel::Parcel;
use super::{Row, advance};
use crate::engines::timely::{BATCH_ROWS, Output, fold_per_time, run};
use crate::toolkit::routing_hash;
use crate::toolkit::share::Share;

type States = Output<HashMap<String, u64>>;

pub fn plain(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    let source = |share: Share| share.deal(rows.chunks(BATCH_ROWS).map(|batch| batch.iter().cloned()));
    let states = run(workers, source, |rows, states: States| {
        let by_key = Exchange::new(|(key, _): &Row| routing_hash(key));
        fold_per_time(rows, by_key, stash, move |_, batch| {
            let mut states = states.borrow_mut();
            for (key, value) in batch.into_iter().flatten() {
                advance(states.entry(key).or_default(), value);
            }
        })
    });
    states.into_iter().flatten()
}

pub fn tuned(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    let source = |share: Share| share.deal(rows.chunks(BATCH_ROWS).map(iter::once));
    let states = run(workers, source, move |batches, states: States| {
        let parcels = batches.flat_map(move |batch| Parcel::split(batch, workers));
        let by_owner = Exchange::new(|parcel: &Parcel| parcel.owner as u64);
        fold_per_time(parcels, by_owner, stash, move |_, parcels| {
            for parcel in parcels.iter().flatten() {
                parcel.apply(&mut states.borrow_mut());
            }
        })
    });
    states.into_iter().flatten()
}

fn stash<T>(stashed: &mut Vec<Vec<T>>, message: &mut Vec<T>) {
    stashed.push(mem::take(message));
}
