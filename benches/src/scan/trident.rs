use trident::prelude::*;

use super::{Row, advance};
use crate::engines::trident::rows_of;

pub fn run(rows: &'static [Row], workers: usize) -> impl Iterator<Item = Row> {
    let states = State::new("states");
    trident! {
        spout rows(key: String, value: u64) = rows;
        rows.group_by(key).scan(&states, |slot, value| advance(slot.get_or_insert(0), value));
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    rows_of(states)
}
