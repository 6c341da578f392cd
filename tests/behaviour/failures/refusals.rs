//! Settings and programs that are refused, with the cause.

use trident::prelude::*;

use crate::support::{Finish, deadline};

#[track_caller]
fn assert_says(error: trident::Error, parts: &[&str]) {
    assert!(parts.iter().all(|part| error.to_string().contains(part)), "{parts:?} are not all in: {error}");
}

fn with_hint(hint: usize, batch_size: usize) -> Topology<'static> {
    trident! {
        spout numbers(n: u32) = FixedBatch::new(batch_size, 0..3);
        numbers.shuffle().parallelism_hint(hint).for_each(|n| assert!(n > 3, "no row may be read"));
    }
}

#[test]
fn a_hint_of_zero_or_an_absurd_one() {
    for hint in [0, 1025, usize::MAX] {
        assert_says(
            with_hint(hint, 1).fails(),
            &["`parallelism_hint`", file!(), &format!("the hint is {hint}")],
        );
        assert_says(with_hint(1, 1).parallelism(hint).fails(), &[&format!("`parallelism` is {hint}")]);
    }
}

#[test]
fn no_room_for_a_batch_or_a_row() {
    assert_says(with_hint(1, 1).max_pending(0).fails(), &["`max_pending` is 0"]);
    assert_says(with_hint(1, 0).fails(), &["`spout`", "`FixedBatch` must be 1 or more"]);
}

#[test]
fn spawn_itself_reports_a_refusal() {
    let _deadline = deadline();
    assert_says(with_hint(0, 1).spawn().unwrap_err(), &["the hint is 0"]);
    assert_says(with_hint(1, 0).spawn().unwrap_err(), &["must be 1 or more"]);
}

#[test]
fn a_task_that_does_not_exist() {
    let error = trident! {
        spout numbers(n: usize) = iter(0..4);
        numbers.partition(|n| n).parallelism_hint(3).peek(|| ());
    }
    .fails();
    assert_says(error, &["`partition`", "task 3"]);
}

#[test]
fn the_whole_of_an_endless_input() {
    let cycle = trident! {
        spout numbers(n: u32) = FixedBatch::new(1, [1]).cycle();
        numbers.shuffle().whole_input().aggregate(count = Count()).debug();
    };
    let repeat = trident! {
        spout numbers(n: u32) = iter(std::iter::repeat(1));
        numbers.whole_input().sort_by(n).debug();
    };
    let range = trident! {
        spout numbers(n: u64) = FixedBatch::new(10, 0..);
        numbers.whole_input().max_by(n).debug();
    };
    assert_says(range.fails(), &["never ends"]);
    assert_says(cycle.fails(), &["never ends"]);
    assert_says(repeat.fails(), &["never ends"]);
}

#[test]
fn a_channel_that_nobody_reads() {
    let (sender, _) = crossbeam_channel::bounded(1);
    let error = trident! {
        spout numbers(n: u32) = iter(0..);
        numbers.sink(sender).name("results");
    }
    .fails();
    assert_says(error, &["`sink` \"results\"", "receiver was dropped"]);
}

#[test]
fn an_inbox_that_two_spouts_read() {
    let inbox = Inbox::<u32>::new();
    let error = trident! {
        spout a(n: u32) = &inbox;
        spout b(n: u32) = &inbox;
        a.merge(b).debug();
    }
    .fails();
    assert_says(error, &["`spout` \"b\"", "another spout reads it"]);
}
