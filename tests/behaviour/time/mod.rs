//! Event time, the clock, and the edges of windows.

mod clock;
mod edges;
mod failures;
mod idle;
mod ttl;
mod types;

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crossbeam_channel::Receiver;

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn seconds(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn second(since_1970: u64) -> SystemTime {
    UNIX_EPOCH + seconds(since_1970)
}

/// What has been committed since the last call.
fn news<T>(results: &Receiver<T>) -> Vec<T> {
    results.try_iter().collect()
}
