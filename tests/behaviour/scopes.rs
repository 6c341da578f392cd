//! `whole_input` and `per_batch`.

use crossbeam_channel::unbounded;
use trident::prelude::*;

use crate::support::{Finish, Recorder, deadline};

#[test]
fn the_whole_input_of_merged_spouts_waits_for_the_longer() {
    let (mut both, mut short, mut tasks) = (Vec::new(), Vec::new(), Vec::new());
    trident! {
        spout a(n: u32) = FixedBatch::new(1, 1..=2);
        spout b(n: u32) = FixedBatch::new(1, 10..=19);
        a.merge(b).whole_input().aggregate(count = Count(), sum = Sum(n)).sink(&mut both);
        a.whole_input().aggregate(sum = Sum(n)).sink(&mut short);
        b.whole_input().batch_global().partition_aggregate(count = Count()).sink(&mut tasks);
    }
    .parallelism(2)
    .succeeds();
    assert_eq!((both, short, tasks), (vec![(12, 148)], vec![3], vec![5, 5]));
}

#[test]
fn the_whole_input_fires_while_another_spout_goes_on() {
    let _deadline = deadline();
    let (inbox, (sender, sums)) = (Inbox::<u32>::new(), unbounded());
    let _handle = trident! {
        spout finite(n: u32) = iter(1..=4);
        spout live(n: u32) = &inbox;
        finite.whole_input().aggregate(sum = Sum(n)).sink(sender);
        live.debug();
    }
    .spawn()
    .unwrap();
    assert_eq!(sums.recv(), Ok(10));
}

#[test]
fn results_of_the_whole_input_reach_a_state() {
    let histogram = State::new("histogram");
    trident! {
        spout words(word: String) = FixedBatch::new(2, ["a", "b", "a", "c", "b", "d", "a"]);
        words
            .whole_input()
            .group_by(word)
            .aggregate(count = Count())
            .group_by(count)
            .persistent_aggregate(&histogram, words = Count());
    }
    .parallelism(3)
    .succeeds();
    assert_eq!(histogram.snapshot(), [(1, 2), (2, 1), (3, 1)].into());
}

#[test]
fn a_failed_run_does_not_fire_the_whole_input() {
    let mut sums = Vec::new();
    trident! {
        spout numbers(n: u32) = FixedBatch::new(1, (0..9).inspect(|&n| assert_ne!(n, 5)));
        numbers.whole_input().aggregate(sum = Sum(n)).sink(&mut sums);
    }
    .fails();
    assert!(sums.is_empty(), "{sums:?}");
}

#[test]
fn a_spout_that_has_ended_makes_no_more_empty_batches() {
    let (mut short, mut long) = (Recorder::new(), Recorder::new());
    trident! {
        spout a(n: u32) = FixedBatch::new(2, 0..2);
        spout b(n: u32) = FixedBatch::new(2, 0..5);
        a.aggregate(count = Count()).sink(&mut short);
        b.aggregate(count = Count()).sink(&mut long);
    }
    .succeeds();
    short.assert_in_order("2 | - | -");
    long.assert_in_order("2 | 2 | 1");
}

#[test]
fn per_batch_gives_a_row_for_each_batch_that_the_runtime_cut() {
    let mut counts = Vec::new();
    let report = trident! {
        spout numbers(n: u32) = iter(0..100_000);
        numbers.per_batch().aggregate(count = Count()).sink(&mut counts);
    }
    .parallelism(2)
    .succeeds();
    assert_eq!((counts.len() as u64, counts.iter().sum()), (report.batches, 100_000));
    assert!(!counts.contains(&0), "{counts:?}");
}
