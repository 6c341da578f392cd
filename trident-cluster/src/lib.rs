//! The network of a cluster, on timely dataflow.
//!
//! [`Cluster`] holds the settings. `connect` turns them into one socket to each other process, and `link` hands those
//! to timely and keeps it from panicking, spinning or waiting for ever.

mod connect;
mod hosts;
mod link;
mod settings;

pub use settings::Cluster;

#[cfg(doctest)]
#[doc = include_str!("../../docs/cluster.md")]
struct Manual;
