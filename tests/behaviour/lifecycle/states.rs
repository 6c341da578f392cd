//! What a `State` shows while it is written.

use crossbeam_channel::{bounded, unbounded};
use trident::prelude::*;

use crate::support::{Finish, deadline};

#[test]
fn a_batch_is_hidden_until_every_stage_has_finished_it() {
    let _deadline = deadline();
    let (counts, (arrive, arrivals), (release, releases)) = (State::new("counts"), unbounded(), bounded(0));
    let handle = trident!(move {
        spout keys(key: String) = FixedBatch::new(1, ["a"; 3]);
        keys.group_by(key).persistent_aggregate(&counts, count = Count()).global().peek(|count| {
            arrive.send(count).unwrap();
            releases.recv().unwrap();
        });
    })
    .spawn()
    .unwrap();
    assert_eq!(arrivals.recv(), Ok(1));
    let hidden = counts.get("a");
    (0..3).for_each(|_| release.send(()).unwrap());
    handle.wait().unwrap();
    assert_eq!((hidden, counts.get("a")), (None, Some(3)));
}

#[test]
fn a_snapshot_never_shows_part_of_a_batch() {
    let _deadline = deadline();
    let counts = State::new("counts");
    let _handle = trident! {
        spout keys(key: u32) = FixedBatch::new(64, 0..64).cycle();
        keys.group_by(key).persistent_aggregate(&counts, count = Count());
    }
    .parallelism(4)
    .spawn()
    .unwrap();
    let mut batches = 0;
    while batches < 300 {
        let snapshot = Vec::from_iter(counts.snapshot().into_values());
        let Some(&now) = snapshot.first() else { continue };
        assert_eq!(snapshot, [now; 64]);
        assert!(now >= batches);
        batches = now;
    }
}

fn count(keys: impl SpoutOf<u32> + Send + 'static, counts: &State<u32, u64>) -> Topology<'static> {
    trident! {
        spout keys(key: u32) = keys;
        keys.group_by(key).persistent_aggregate(counts, count = Count());
    }
}

#[test]
fn a_state_has_one_writer_at_a_time() {
    let _deadline = deadline();
    let (feeder, counts) = (Feeder::new(), State::new("visits"));
    let first = count(feeder.clone(), &counts).spawn().unwrap();
    let error = count(iter([7]), &counts).fails();
    assert!(error.to_string().contains("\"visits\" has another writer"), "{error}");

    feeder.feed([7]).unwrap();
    drop(first);
    count(iter([7]), &counts).succeeds();
    assert_eq!(counts.get(7), Some(2));
}

#[test]
fn one_topology_cannot_write_a_state_twice() {
    let counts = State::new("counts");
    let error = trident! {
        spout keys(key: u32) = iter([7]);
        keys.group_by(key).persistent_aggregate(&counts, count = Count());
        keys.group_by(key).persistent_aggregate(&counts, count = Sum(key));
    }
    .fails();
    assert!(error.to_string().contains("another writer"), "{error}");
    count(iter([7]), &counts).succeeds();
    assert_eq!(counts.get(7), Some(1));
}

#[test]
fn a_topology_may_read_the_state_that_it_writes() {
    let (total, mut before) = (State::<(), u64>::new("total"), Vec::new());
    trident! {
        spout numbers(n: u32) = FixedBatch::new(1, [1, 2, 3]);
        numbers.persistent_aggregate(&total, sum = Sum(n)).map(before = || total.get(())).sink(&mut before);
    }
    .max_pending(1)
    .succeeds();
    assert_eq!(before, [None, Some(1), Some(3)]);
}

#[test]
fn values_that_grow_are_whole_after_every_batch() {
    let (_deadline, feeder, seen) = (deadline(), Feeder::new(), State::new("seen"));
    let _running = trident! {
        spout visits(user: u8, page: u32) = &feeder;
        visits.group_by(user).persistent_aggregate(&seen, all = Collect(page), kinds = CountDistinct(page), n = Count());
    }
    .parallelism(2)
    .spawn()
    .unwrap();
    feeder.feed([(1, 7), (2, 7), (1, 8)]).unwrap();
    feeder.feed([(1, 7), (1, 9)]).unwrap();
    assert_eq!(seen.get(1), Some((vec![7, 8, 7, 9], 3, 4)));
    feeder.feed([(2, 7), (1, 9)]).unwrap();
    assert_eq!((seen.get(1), seen.get(2)), (Some((vec![7, 8, 7, 9, 9], 3, 5)), Some((vec![7, 7], 1, 2))));
}
