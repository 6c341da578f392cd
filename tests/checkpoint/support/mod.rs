//! A store, a sink and a spout of the tests' own, made of public parts only.

#[path = "../../behaviour/support/blocks.rs"]
mod blocks;
#[path = "../../behaviour/support/deadline.rs"]
mod deadline;
mod memory;
mod output;
mod script;

use std::fmt::Display;
use std::time::Duration;

pub use blocks::Blocks;
pub use deadline::{Finish, deadline};
pub use memory::Memory;
pub use output::Output;
pub use script::Script;
use trident::{Report, Topology};

pub fn millis(count: i64) -> Duration {
    Duration::from_millis(count.unsigned_abs())
}

/// Reads what is there, and keeps windows open.
#[track_caller]
pub fn catch_up(topology: Topology<'_>) -> Report {
    let _deadline = deadline();
    topology.run_available().expect("the run should succeed")
}

#[track_caller]
pub fn assert_says(error: &impl Display, parts: &[&str]) {
    let said = error.to_string();
    parts.iter().for_each(|part| assert!(said.contains(part), "{part:?} is not in: {said}"));
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}
