//! What is in a store, and how much.

use trident::prelude::*;

use crate::support::{Finish, Memory, Output, assert_says, deadline};

#[test]
fn inspect_shows_states_sizes_positions_and_the_last_batch() {
    let (store, output) = (Memory::default(), Output::<String>::default());
    assert_eq!(store.summary().to_string(), "no checkpoint is stored\n");
    let run = |words: &[&'static str], output| {
        trident! {
            checkpoint store.clone();
            spout rows(word: String) = FixedBatch::new(2, words.to_vec()).resumable();
            rows.group_by(word).persistent_aggregate(State::new("counts"), n = Count());
            rows.sink(output).name("copy");
        }
        .run()
    };
    run(&["a", "b"], output.clone()).unwrap();
    assert_says(&run(&["a", "b", "a"], output.down()).unwrap_err(), &[Output::<String>::DOWN]);

    // An entry has a header of 24 bytes. A record takes 4 here, and so does a list of one letter.
    let summary = store.summary();
    let expected = format!(
        "checkpoint {}, format 1, start 2, last batch 2\n\
         \"counts\": 2 entries in 60 bytes\n    operation: persistent_aggregate\n    key: word: text\n    value: Count\n\
         \"spout rows\"\n    partition 0: 2 batches of 3 rows in all\n\
         \"copy\": written up to batch 1; 28 bytes in its outbox\n",
        summary.id
    );
    assert_eq!((summary.to_string(), summary.id.len()), (expected, 32));
}

/// A state, a growing accumulator, a window and a lookup, each of which keeps something for every key.
fn start(store: &Memory) -> (Feeder<u32>, Handle) {
    let feeder = Feeder::new();
    let topology = trident!(move {
        checkpoint store.clone();
        spout rows(key: u32) = &feeder;
        let table = rows.project(code = key);
        rows.group_by(key).persistent_aggregate(State::new("counts"), n = Count());
        rows.persistent_aggregate(State::new("distinct"), n = CountDistinct(key));
        rows.group_by(key).tumbling_window(Rows(1000)).name("window").aggregate(n = Count()).for_each(|| ());
        rows.lookup(table, key == code).name("lookup").for_each(|| ());
    });
    (feeder, topology.parallelism(2).spawn().unwrap())
}

#[test]
fn a_commit_costs_what_changed_and_not_what_is_stored() {
    let _deadline = deadline();
    let [small, large] = [100, 30_000].map(|keys| {
        let store = Memory::default();
        let (feeder, running) = start(&store);
        // Whatever snapshots the loading has earned are written within a few batches.
        feeder.feed(0..keys).unwrap();
        (0..5).for_each(|key| feeder.feed([key]).unwrap());
        drop(running);

        let before = store.disk().written;
        let (feeder, _running) = start(&store);
        (0..100).for_each(|key| feeder.feed([key]).unwrap());
        store.disk().written - before
    });
    assert!(large < small + small / 10 && large < 100 * 1000, "{small} and {large} bytes");
}

#[test]
fn the_stored_size_follows_the_state_and_not_the_input() {
    let (_deadline, store) = (deadline(), Memory::default());
    let mut largest = 0;
    for _ in 0..10 {
        let (feeder, _running) = start(&store);
        for _ in 0..10 {
            feeder.feed(0..2000).unwrap();
            largest = largest.max(store.disk().logs.values().flatten().map(Vec::len).sum());
        }
    }
    // Each of the four logs has a snapshot of under 20 KiB, and changes of 64 KiB and one batch at most.
    let written = store.disk().written;
    assert!(largest < 4 * (104 << 10) && written > 8 * largest, "{largest} of {written} bytes");
}

#[test]
fn a_value_may_be_larger_than_a_segment() {
    let (store, long) = (Memory::default(), "0123456789".repeat(1_000_000));
    for _ in 0..2 {
        let last = State::new("last");
        trident! {
            checkpoint store.clone();
            spout rows(text: String) = iter([long.clone()]).resumable();
            rows.persistent_aggregate(&last, text = Last(text));
        }
        .succeeds();
        assert!(last.get(()) == Some(long.clone()) && store.disk().logs[&1].len() == 2);
    }
}
