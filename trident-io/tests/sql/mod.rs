//! What holds for both databases. The tests of each include this, and supply `Fixture`.

pub mod cells;
mod exactly_once;
mod lookups;
pub mod sinks;
mod stores;

use std::fmt::Debug;
use std::ops::Range;

use trident::prelude::*;

pub const NUMBERS: &str = "CREATE TABLE numbers (n BIGINT NOT NULL)";
pub const TOTALS: &str = "SELECT count(*), count(DISTINCT n), sum(n) FROM numbers";

#[track_caller]
pub fn assert_fails<T, E: Debug>(result: Result<T, E>, parts: &[&str]) -> String {
    let Err(error) = result else { panic!("it did not fail with {parts:?}") };
    let message = format!("{error:?}").replace("\\\"", "\"");
    assert!(parts.iter().all(|part| message.contains(part)), "not all of {parts:?} are in: {message}");
    message
}

/// Writes the numbers that the checkpoint has not seen, in batches of 100.
pub fn write_numbers(
    store: Option<Box<dyn Store>>,
    numbers: Range<i64>,
    sink: impl Sink<i64>,
) -> trident::Result<Report> {
    trident! {
        checkpoint store;
        spout numbers(n: i64) = FixedBatch::new(100, numbers).resumable();
        numbers.sink(sink);
    }
    .run()
}

pub fn boxed(store: impl Store + 'static) -> Option<Box<dyn Store>> {
    Some(Box::new(store))
}

/// Starts a topology that writes what it is fed.
pub fn spawn_writer(store: Option<Box<dyn Store>>, sink: SqlSink) -> (Feeder<i64>, Handle) {
    let feeder = Feeder::new();
    let topology = trident!(move {
        checkpoint store;
        spout numbers(n: i64) = &feeder;
        numbers.sink(sink);
    });
    (feeder, topology.spawn().unwrap())
}
