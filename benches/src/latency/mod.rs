//! How long one row, or one call, takes. These are no rates, so each workload prints a table of its own.

mod drpc;
mod feed;
mod renoir;
mod timely;
mod trident;

use std::fmt;
use std::time::Duration;

pub const WORKLOADS: &[(&str, crate::Workload)] =
    &[("latency_feed", feed::measure), ("latency_drpc", drpc::measure)];

/// 1,000 a second.
const PERIOD: Duration = Duration::from_millis(1);

/// The samples of all runs together. It prints as the table cells p50 and p99.
#[derive(Default)]
struct Latencies(Vec<Duration>);

impl fmt::Display for Latencies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sorted = self.0.clone();
        sorted.sort_unstable();
        let micros = |percent: usize| sorted[(sorted.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e6;
        write!(f, "{:.1} | {:.1}", micros(50), micros(99))
    }
}
