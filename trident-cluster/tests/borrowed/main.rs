//! The example programs and the seeded property tests of `trident-dsl`, unchanged, on 1, 2 and 3 processes.
//!
//! To those files `trident` is this crate, whose `trident!` adds a `cluster` statement. Their sinks get rows in
//! process 0 only, so that is where their assertions count.
#![allow(dead_code, reason = "the examples' `main`, and tools for other tests")]

extern crate self as trident;
extern crate trident as dsl;

#[path = "../common/group.rs"]
mod group;

use dsl::*;

mod prelude {
    pub(crate) use dsl::prelude::*;

    macro_rules! clustered {
        ($($pipeline:tt)*) => { dsl::trident! { cluster crate::group::cluster(); $($pipeline)* } };
    }
    pub(crate) use clustered as trident;
}

/// `topologies` tests these operations instead.
const NEED_ONE_PROCESS: [&str; 6] = [
    // They read a whole state through its handle.
    "properties::large",
    "::q4",
    "a_second_run_with_other_hints",
    // It expects `local_or_shuffle` to keep the order.
    "survives_two_shuffles",
    // They expect the order of keys that a single task gives.
    "a_long_pause_starts_a_new_visit",
    "an_order_without_clicks_is_kept",
];

#[test]
fn on_2_processes() {
    group::run_all_tests(2, 1, &NEED_ONE_PROCESS);
}

#[test]
fn on_3_processes() {
    group::run_all_tests(3, 1, &NEED_ONE_PROCESS);
}

// A follower evaluates the operands too, since they may run a topology.
macro_rules! assert {
    ($condition:expr $(, $($message:tt)*)?) => {
        std::assert!($condition || !crate::group::leads() $(, $($message)*)?)
    };
}

macro_rules! assert_eq {
    ($left:expr, $right:expr $(, $($message:tt)*)?) => {
        match (&$left, &$right) {
            (left, right) if crate::group::leads() => std::assert_eq!(*left, *right $(, $($message)*)?),
            _ => {}
        }
    };
}

#[path = "../../../tests/behaviour/support/mod.rs"]
#[allow(unused_imports)]
mod behaviour_support;

mod support {
    pub use crate::behaviour_support::*;

    /// A few seeds whose cases have enough rows, and others for each number of processes. `SEEDS="0 1 2"` chooses.
    pub fn seeds(count: u64) -> impl Iterator<Item = u64> {
        let chosen = ["13 33", "23 24 33", "1 16 35"][crate::group::processes().min(3) - 1];
        let chosen = std::env::var("SEEDS").unwrap_or(chosen.into());
        Vec::from_iter(chosen.split_whitespace().map(|seed| seed.parse::<u64>().unwrap() % count)).into_iter()
    }
}

#[path = "../../../tests/behaviour/properties/mod.rs"]
mod properties;
#[path = "../../../tests/behaviour/timed_properties/mod.rs"]
mod timed_properties;

#[path = "../../../examples/aggregates.rs"]
mod aggregates;
#[path = "../../../examples/custom_aggregators.rs"]
mod custom_aggregators;
#[path = "../../../examples/nexmark/main.rs"]
mod nexmark_queries;
#[path = "../../../examples/repartitioning.rs"]
mod repartitioning;
#[path = "../../../examples/row_operations.rs"]
mod row_operations;
#[path = "../../../examples/run_in_background.rs"]
mod run_in_background;
#[path = "../../../examples/windows.rs"]
mod windows;
