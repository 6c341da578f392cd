//! What a finished run tells about itself.

use std::time::Duration;

use crate::observe::Metrics;

/// The totals of a run that succeeded.
///
/// ```
/// use trident::prelude::*;
///
/// let report = trident! {
///     spout numbers(n: u32) = FixedBatch::new(2, 0..5);
///     numbers.for_each(|n| println!("{n}"));
/// }
/// .run()?;
/// assert_eq!((report.rows, report.batches), (5, 3));
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Batches of input that were committed.
    pub batches: u64,
    /// Records that the spouts gave, with those that did not parse.
    pub rows: u64,
    /// Rows that `event_time` found late, also if their stream was dropped.
    pub late: u64,
    /// Calls that were tried again after a [`Transient`](crate::Transient) error.
    pub retries: u64,
    /// The time from start to end.
    pub elapsed: Duration,
    /// The same for each operation and task.
    pub metrics: Metrics,
}
