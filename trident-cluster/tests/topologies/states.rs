//! States are sharded, and a handle never passes a share off as the whole.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, UNIX_EPOCH};

use crate::support::*;

#[test]
fn no_process_holds_a_whole_state() {
    // So many keys that combining before the exchange is given up, and then few.
    let keys = || (0..90_000u32).chain((0..6_000).map(|n| n * 7 % 500));
    let (lists, odd) = (State::new("lists"), State::new("odd"));
    trident! {
        cluster cluster();
        spout rows(key: u32, id: u32) = FixedBatch::new(85_000, keys().zip(0..));
        let few = rows.filter(|key| key < 3_000).with(name = |key| format!("ein länglicher Schlüssel {key}"));
        rows.group_by(key).persistent_aggregate(&lists, ids = Collect(id));
        few.group_by(name).scan(&odd, |slot, id| *slot = slot.xor(Some(id)));
    }
    .run()
    .unwrap();
    let mut expected = HashMap::<u32, Vec<u32>>::new();
    keys().zip(0..).for_each(|(key, id)| expected.entry(key).or_default().push(id));
    let share = assert_shares(&lists, &expected);
    assert!(share.abs_diff(90_000 / processes()) < 3_000, "{share} keys");

    expected.retain(|&key, ids| key < 3_000 && ids.len() % 2 == 1);
    let name = |key| format!("ein länglicher Schlüssel {key}");
    assert_shares(&odd, &expected.iter().map(|(key, ids)| (name(key), ids[ids.len() - 1])).collect());

    let readers: [&dyn Fn(); 4] =
        [&|| _ = odd.get("x"), &|| _ = odd.len(), &|| _ = odd.is_empty(), &|| _ = odd.snapshot()];
    for read in readers {
        let panic = catch_unwind(AssertUnwindSafe(read)).err().map(|it| *it.downcast::<String>().unwrap());
        assert_eq!(panic.map(|text| text.contains("`state_query`")), (processes() > 1).then_some(true));
    }
}

#[test]
fn a_second_run_cannot_go_on_from_the_shares() {
    let sums = State::new("sums");
    let run = |tasks| {
        let topology = trident! {
            cluster cluster();
            spout rows(n: u64) = FixedBatch::new(70, 0..200);
            rows.group_by(n).persistent_aggregate(&sums, sum = Sum(n));
        };
        topology.parallelism(tasks).run()
    };
    run(6).unwrap();
    let refusal = run(5).err().map(|error| error.to_string().contains("make a new `State`"));
    assert_eq!(refusal, (processes() > 1).then_some(true));
    let runs = if processes() > 1 { 1 } else { 2 };
    assert_shares(&sums, &(0..200).map(|n| (n, n * runs)).collect());
}

#[test]
fn keys_expire_in_every_process_by_the_leaders_clock() {
    let (clock, feeder, keys) = (ManualClock::new(UNIX_EPOCH), Feeder::new(), Drpc::new("keys"));
    let counts = State::new("counts").ttl(Duration::from_secs(10));
    let running = trident! {
        cluster cluster();
        spout numbers(n: u32) = &feeder;
        numbers.group_by(n).persistent_aggregate(&counts, count = Count());
        spout requests(args: String) = &keys;
        requests.state_query(&counts, (n, count) = Entries()).sort_by(n).reply(n, count);
    }
    .clock(&clock)
    .spawn()
    .unwrap();
    if leads() {
        feeder.feed(0..40).unwrap();
        clock.advance(Duration::from_millis(9_999));
        feeder.feed(20..60).unwrap();
        assert_eq!(keys.call("").unwrap().len(), 60);
        clock.advance(Duration::from_millis(1));
        assert_sunk(keys.call("").unwrap(), (20..60).map(|n| (n, if n < 40 { 2 } else { 1 })));
        clock.advance(Duration::from_secs(10));
        assert_eq!(keys.call("").unwrap(), []);
        feeder.feed(25..35).unwrap();
        running.stop();
    }
    running.wait().unwrap();
    assert_shares(&counts, &(25..35).map(|n| (n, 1)).collect());
}

#[test]
fn windows_in_every_process_fire_by_the_clock_with_no_more_input() {
    let (clock, feeder) = (ManualClock::new(UNIX_EPOCH), Feeder::new());
    let (sender, results) = crossbeam_channel::unbounded();
    let running = trident! {
        cluster cluster();
        spout numbers(n: u32) = &feeder;
        numbers.clock_time().group_by(n).session_window(Duration::from_secs(5)).aggregate(count = Count()).project(n, count).sink(sender);
    }
    .clock(&clock)
    .spawn()
    .unwrap();
    // One key at a time, so that some windows are open in a follower alone.
    for n in (0..12).filter(|_| leads()) {
        feeder.feed([n, n]).unwrap();
        clock.advance(Duration::from_millis(4_999));
        assert!(results.is_empty());
        clock.advance(Duration::from_millis(1));
        assert_eq!(Vec::from_iter(results.try_iter()), [(n, 2)]);
    }
    if leads() {
        running.stop();
    }
    running.wait().unwrap();
}
