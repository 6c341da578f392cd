//! Windows of `clock_time`.

use std::time::SystemTime;

use trident::prelude::*;

use super::{ms, news, second, seconds};
use crate::support::deadline;

#[test]
fn a_window_fires_by_the_system_clock_while_the_spout_is_silent() {
    let (_deadline, inbox, (sender, results)) = (deadline(), Inbox::new(), crossbeam_channel::unbounded());
    let _running = trident! {
        spout numbers(n: u32) = &inbox;
        numbers.clock_time().tumbling_window(seconds(1)).aggregate(total = Sum(n)).sink(sender);
    }
    .spawn()
    .unwrap();
    let sent = SystemTime::now();
    inbox.send(7).unwrap();
    let (total, start, end) = results.recv().unwrap();
    assert_eq!((total, start + seconds(1)), (7, end));
    assert!(sent < end && end <= SystemTime::now());
}

#[test]
fn a_window_fires_when_the_clock_reaches_its_end_and_silence_makes_no_batch() {
    let (_deadline, clock, feeder) = (deadline(), ManualClock::new(second(100)), Feeder::new());
    let (sender, results) = crossbeam_channel::unbounded();
    let (batch_sender, batches) = crossbeam_channel::unbounded();
    let _running = trident! {
        spout numbers(n: u32) = &feeder;
        numbers.clock_time().tumbling_window(seconds(1)).aggregate(total = Sum(n)).sink(sender);
        numbers.map(batch = |#[context] context| context.batch()).sink(batch_sender);
    }
    .parallelism(3)
    .clock(&clock)
    .spawn()
    .unwrap();
    feeder.feed([1, 2]).unwrap();
    clock.advance(ms(999));
    feeder.feed([4]).unwrap();
    assert_eq!(news(&results), []);
    clock.advance(ms(1));
    assert_eq!(news(&results), [(7, second(100), second(101))]);
    clock.advance(seconds(50));
    feeder.feed([8]).unwrap();
    assert_eq!(news(&batches), [1, 1, 2, 4], "batch 3 fired the window");
}

#[test]
fn a_session_ends_after_its_gap_and_drain_fires_the_rest() {
    let (_deadline, clock, feeder) = (deadline(), ManualClock::new(second(0)), Feeder::new());
    let (sender, results) = crossbeam_channel::unbounded();
    let handle = trident! {
        spout visits(user: char) = &feeder;
        visits.clock_time().group_by(user).session_window(seconds(10)).aggregate(n = Count()).sink(sender);
    }
    .parallelism(2)
    .clock(&clock)
    .spawn()
    .unwrap();
    feeder.feed(['a', 'b']).unwrap();
    clock.advance(seconds(9));
    feeder.feed(['a']).unwrap();
    clock.advance(seconds(1));
    assert_eq!(news(&results), [('b', 1, second(0), second(10))]);
    handle.drain();
    handle.wait().unwrap();
    assert_eq!(news(&results), [('a', 2, second(0), second(19))]);
}

#[test]
fn one_jump_of_the_clock_fires_sliding_windows_and_their_roll_up() {
    let (_deadline, clock, feeder) = (deadline(), ManualClock::new(second(10)), Feeder::new());
    let (sender, results) = crossbeam_channel::unbounded();
    let _running = trident! {
        spout numbers(n: u32) = &feeder;
        numbers
            .clock_time()
            .sliding_window(seconds(3), seconds(1))
            .aggregate(part = Sum(n))
            .tumbling_window(seconds(2))
            .aggregate(total = Sum(part))
            .project(window_start, total)
            .sink(sender);
    }
    .clock(&clock)
    .spawn()
    .unwrap();
    feeder.feed([5]).unwrap();
    clock.advance(seconds(3600));
    assert_eq!(news(&results), [(second(10), 10), (second(12), 5)]);
}

#[test]
fn two_live_spouts_join_in_a_window_of_the_clock() {
    let (_deadline, clock) = (deadline(), ManualClock::new(second(0)));
    let (lefts, rights, (sender, results)) = (Feeder::new(), Feeder::new(), crossbeam_channel::unbounded());
    let _running = trident! {
        spout a(k: u32, l: char) = &lefts;
        spout b(k: u32, r: char) = &rights;
        let b = b.clock_time().tumbling_window(seconds(5));
        a.clock_time().tumbling_window(seconds(5)).left_join(b, k).project(l, r).sink(sender);
    }
    .clock(&clock)
    .spawn()
    .unwrap();
    lefts.feed([(1, 'a'), (2, 'b')]).unwrap();
    clock.advance(seconds(4));
    rights.feed([(1, 'x')]).unwrap();
    clock.advance(seconds(1));
    rights.feed([(2, 'y')]).unwrap();
    clock.advance(seconds(5));
    assert_eq!(news(&results), [('a', Some('x')), ('b', None)]);
}
