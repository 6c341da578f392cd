//! What the tuned peers exchange. A scan cannot be pre-aggregated, and neither engine exchanges
//! borrowed text, so the rows travel as columns, without an allocation for each.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Row, advance};
use crate::toolkit::{part_of, routing_hash, update_borrowed};

/// The rows of one batch that belong to one worker, in input order.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parcel {
    pub owner: usize,
    keys: String,
    key_ends: Vec<u32>,
    values: Vec<u64>,
}

impl Parcel {
    /// One parcel for each worker, even if it is empty.
    pub fn split(batch: &[Row], workers: usize) -> Vec<Self> {
        let rows = batch.len() / workers * 9 / 8;
        let key_len = batch.first().map_or(0, |(key, _)| key.len());
        let mut parcels: Vec<_> = (0..workers)
            .map(|owner| Self {
                owner,
                keys: String::with_capacity(rows * key_len),
                key_ends: Vec::with_capacity(rows),
                values: Vec::with_capacity(rows),
            })
            .collect();
        for (key, value) in batch {
            let parcel = &mut parcels[part_of(routing_hash(key), workers)];
            parcel.keys.push_str(key);
            parcel.key_ends.push(parcel.keys.len() as u32);
            parcel.values.push(*value);
        }
        parcels
    }

    pub fn apply(&self, states: &mut HashMap<String, u64>) {
        let mut start = 0;
        for (&end, &value) in self.key_ends.iter().zip(&self.values) {
            let end = end as usize;
            update_borrowed(states, &self.keys[start..end], |state| advance(state, value));
            start = end;
        }
    }
}
