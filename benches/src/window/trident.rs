use std::time::Duration;

use trident::prelude::*;

use super::{Event, WINDOW_MS, WindowSum};

pub fn run(events: &'static [Event], workers: usize) -> impl Iterator<Item = WindowSum> {
    let mut sums = Vec::new();
    trident! {
        spout events(time: i64, key: u64, value: u64) = events;
        let (events, _) = events.with(at = |time| Millis(time)).event_time(at, Duration::ZERO);
        events
            .tumbling_window(Duration::from_millis(WINDOW_MS as u64))
            .group_by(key)
            .aggregate(sum = Sum(value))
            .project(window_start, key, sum)
            .sink(&mut sums);
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    sums.into_iter().map(|(Millis(start), key, sum)| (start, key, sum))
}
