//! Partitions that are silent, or behind.

use std::time::Duration;

use crossbeam_channel::Receiver;
use trident::prelude::*;

use super::{ms, news, second, seconds};
use crate::support::deadline;

/// Counts two partitions in windows of 10 ms. The clock starts at one second.
struct Rig {
    clock: ManualClock,
    feeders: [Feeder<Millis>; 2],
    counts: Receiver<(i64, u64)>,
    late: Receiver<Millis>,
    _running: Handle,
}

impl Rig {
    fn new(lateness: Lateness) -> Self {
        let (clock, feeders) = (ManualClock::new(second(1)), [Feeder::new(), Feeder::new()]);
        let (count_sender, counts) = crossbeam_channel::unbounded();
        let (late_sender, late) = crossbeam_channel::unbounded();
        let topology = trident! {
            spout events(at: Millis) = partitions(&feeders);
            let (timely, stragglers) = events.event_time(at, lateness);
            timely
                .tumbling_window(ms(10))
                .aggregate(n = Count())
                .map((start, n) = |window_start, n| (window_start.0, n))
                .sink(count_sender);
            stragglers.sink(late_sender);
        };
        let _running = topology.parallelism(2).clock(&clock).spawn().unwrap();
        Self { clock, feeders, counts, late, _running }
    }

    fn feed(&self, partition: usize, times: &[i64]) {
        self.feeders[partition].feed(times.iter().copied().map(Millis)).unwrap();
    }
}

#[test]
fn a_silent_partition_holds_windows_back_for_ten_seconds() {
    let (_deadline, rig) = (deadline(), Rig::new(Lateness::new(Duration::ZERO)));
    rig.feed(0, &[1, 2, 15]);
    rig.clock.advance(ms(9_999));
    rig.feed(0, &[16]);
    assert_eq!(news(&rig.counts), []);
    rig.clock.advance(ms(1));
    assert_eq!(news(&rig.counts), [(0, 2)]);
    rig.feed(0, &[20]);
    assert_eq!(news(&rig.counts), [(10, 2)]);
}

#[test]
fn a_partition_that_wakes_is_late_for_what_has_fired_and_is_waited_for_again() {
    let (_deadline, rig) = (deadline(), Rig::new(Lateness::new(Duration::ZERO).idle_after(seconds(2))));
    rig.feed(0, &[1, 15]);
    rig.clock.advance(seconds(2));
    assert_eq!(news(&rig.counts), [(0, 1)]);
    rig.feed(1, &[9, 17]);
    rig.feed(0, &[40]);
    assert_eq!((news(&rig.late), news(&rig.counts)), (vec![Millis(9)], vec![]));
    rig.feed(1, &[18, 20]);
    assert_eq!(news(&rig.counts), [(10, 3)]);
}

#[test]
fn a_partition_that_is_merely_behind_is_waited_for() {
    let (_deadline, rig) = (deadline(), Rig::new(Lateness::new(Duration::ZERO)));
    rig.feed(0, &[1, 500]);
    for time in 0..10 {
        rig.feed(1, &[time]);
        rig.clock.advance(seconds(9));
    }
    assert_eq!(news(&rig.counts), []);
    rig.feed(1, &[10]);
    assert_eq!((news(&rig.counts), news(&rig.late)), (vec![(0, 11)], vec![]));
}

#[test]
fn time_stands_still_while_all_are_silent() {
    let (_deadline, rig) = (deadline(), Rig::new(Lateness::new(Duration::ZERO)));
    rig.feed(0, &[1_000]);
    rig.clock.advance(seconds(3600));
    rig.feed(1, &[1_001]);
    assert_eq!(news(&rig.counts), []);
    rig.feed(1, &[1_010]);
    assert_eq!((news(&rig.counts), news(&rig.late)), (vec![(1_000, 2)], vec![]));
}

#[test]
fn time_can_follow_the_clock_while_all_are_silent() {
    let (_deadline, rig) =
        (deadline(), Rig::new(Lateness::new(seconds(5)).idle_after(seconds(1)).follow_clock()));
    rig.feed(0, &[1_000]);
    rig.clock.advance(ms(5_009));
    assert_eq!(news(&rig.counts), []);
    rig.clock.advance(ms(1));
    assert_eq!(news(&rig.counts), [(1_000, 1)]);
    rig.feed(1, &[1_009, 1_010]);
    assert_eq!(news(&rig.late), [Millis(1_009)]);
}

#[test]
fn rows_that_are_dropped_before_event_time_break_no_silence() {
    let (_deadline, clock, feeders) =
        (deadline(), ManualClock::new(second(1)), [Feeder::new(), Feeder::new()]);
    let (sender, counts) = crossbeam_channel::unbounded();
    let _running = trident! {
        spout events(at: Option<Millis>) = partitions(&feeders);
        let (timely, _) = events.flat_map(at = |at| at).event_time(at, Duration::ZERO);
        timely.tumbling_window(ms(10)).aggregate(n = Count()).project(n).sink(sender);
    }
    .clock(&clock)
    .spawn()
    .unwrap();
    feeders[0].feed([Some(Millis(1)), Some(Millis(15))]).unwrap();
    clock.advance(seconds(9));
    feeders[1].feed([None]).unwrap();
    assert_eq!(news(&counts), [0_u64; 0]);
    clock.advance(seconds(1));
    assert_eq!(news(&counts), [1]);
}
