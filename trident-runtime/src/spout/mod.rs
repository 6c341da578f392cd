//! Spouts. [`source`] is the interface that all of them implement; the rest are the ones that need no files.

mod application;
mod channel;
pub(crate) mod common;
mod fixed;
pub(crate) mod intake;
mod iter;
mod partitions;
pub(crate) mod queue;
mod reader;
mod slice;
pub mod source;
mod user;

pub use application::{Feeder, Inbox};
pub use fixed::FixedBatch;
pub use iter::{Iter, iter};
pub use partitions::{Partitions, partitions};
pub use user::{Next, Spout};
