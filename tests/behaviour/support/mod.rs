//! Tools that every topic uses.

mod blocks;
mod deadline;
mod drops;
mod recorder;

pub use blocks::Blocks;
pub use deadline::{Finish, deadline};
pub use drops::{Census, Tracked};
pub use recorder::Recorder;

/// The tests of `trident-cluster` run the same files with fewer seeds.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count
}
