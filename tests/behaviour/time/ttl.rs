//! Keys of a state that expire.

use trident::prelude::*;

use super::{ms, news, second, seconds};
use crate::support::deadline;

#[test]
fn a_key_expires_after_its_last_write_with_no_more_input_and_starts_afresh() {
    for tasks in [1, 3] {
        let (_deadline, clock, feeder) = (deadline(), ManualClock::new(second(0)), Feeder::new());
        let (counts, (sender, updates)) =
            (State::new("counts").ttl(seconds(10)), crossbeam_channel::unbounded());
        let _running = trident! {
            spout words(word: String) = &feeder;
            words.group_by(word).persistent_aggregate(&counts, count = Count()).project(count).sink(sender);
        }
        .parallelism(tasks)
        .clock(&clock)
        .spawn()
        .unwrap();
        feeder.feed(["a", "b"]).unwrap();
        clock.advance(ms(9_999));
        feeder.feed(["a"]).unwrap();
        assert_eq!((counts.get("a"), counts.get("b")), (Some(2), Some(1)));
        clock.advance(ms(1));
        assert_eq!((counts.get("a"), counts.get("b"), counts.len()), (Some(2), None, 1));
        clock.advance(seconds(10));
        assert_eq!(counts.len(), 0);
        feeder.feed(["a"]).unwrap();
        assert_eq!(news(&updates), [1, 1, 2, 1]);
    }
}

#[test]
fn scan_finds_an_expired_slot_empty() {
    let (_deadline, clock, feeder) = (deadline(), ManualClock::new(second(0)), Feeder::new());
    let (last, (sender, results)) =
        (State::<char, u32>::new("last").ttl(seconds(10)), crossbeam_channel::unbounded());
    let _running = trident! {
        spout readings(sensor: char, n: u32) = &feeder;
        readings.group_by(sensor).scan(&last, before = |slot, n| [slot.replace(n)]).project(before).sink(sender);
    }
    .clock(&clock)
    .spawn()
    .unwrap();
    for (n, pause) in [(1, 9), (2, 9), (3, 10), (4, 0)] {
        feeder.feed([('a', n)]).unwrap();
        clock.advance(seconds(pause));
    }
    assert_eq!(news(&results), [None, Some(1), Some(2), None]);
}

#[test]
fn keys_of_an_earlier_run_expire_too() {
    let (_deadline, clock) = (deadline(), ManualClock::new(second(0)));
    let counts = State::new("counts").ttl(seconds(10));
    let start = |feeder: &Feeder<char>| {
        let topology = trident! {
            spout letters(letter: char) = feeder;
            letters.group_by(letter).persistent_aggregate(&counts, count = Count());
        };
        topology.clock(&clock).spawn().unwrap()
    };
    let feeder = Feeder::new();
    let first = start(&feeder);
    feeder.feed(['a']).unwrap();
    drop(first);

    let silent = Feeder::new();
    let _second = start(&silent);
    assert_eq!(counts.get('a'), Some(1));
    clock.advance(seconds(10));
    assert_eq!(counts.get('a'), None);
}
