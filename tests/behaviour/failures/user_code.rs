//! One pipeline holds user code of every kind, in its first stage and in later ones.
//! Each run fails at one place.

use std::ops::RangeInclusive;

use trident::Error;
use trident::prelude::*;

use super::rig::{BAD_ROW, Combining, Reducing, Trap};
use crate::support::{Census, Finish, Tracked};

struct Outcome {
    error: Error,
    /// What reached a sink, a `for_each` and a state, all of them before any trap.
    sunk: Vec<u32>,
    visited: Vec<u32>,
    counted: u64,
}

fn run(trap: Trap, tasks: usize, census: &Census) -> Outcome {
    let (counts, slots, reduced) = (State::new("counts"), State::new("slots"), State::new("reduced"));
    let (mut sunk, mut visited, mut rest) = (Vec::new(), Vec::new(), Vec::new());
    let part = |name| trap.part(name, census);
    let error = trident! {
        spout rows(n: u32, tracked: Tracked) = part("spout");
        rows.project(n).sink(&mut sunk);
        rows.for_each(|n| visited.push(n));
        rows.group_by(n).persistent_aggregate(&counts, count = Count());

        let late = rows
            .filter(|n| trap.row("early filter", n).map(|_| true))?
            .with(n = |n| trap.row("early with", n))?
            .each(n = |n| trap.row("early each", n).map(Some))?
            .each(n = |n| std::iter::once(n).map(|n| trap.row("lazy each", n).unwrap()))
            .peek(|n| trap.row("early peek", n).map(drop))?
            .bolt(made = part("early bolt")(n))
            .partition(|n| trap.row("early partition", n).map(|_| 0))?
            .shuffle()
            .with(key = |n| n % 4)
            .group_by(key)
            .scan(&slots, before = |slot, n, made| trap.row("scan", n).map(|_| [slot.replace(made.clone())]))?
            .shuffle()
            .filter(|n| trap.row("late filter", n).map(|_| true))?
            .map((n, key, tracked) = |n, key| trap.row("late map", n).map(|n| (n, key, census.track())))?
            .bolt(made = part("late bolt")(n))
            .bolt(also = per_task(|_| trap.at("per_task").map(|()| part("made bolt")))(n));
        late.flat_map(n = |n| trap.row("late flat_map", n).map(Some))?.sink(&mut rest);
        late.project(n, tracked).sink(part("sink"));
        late.for_each(|n| trap.row("for_each", n).map(drop))?;

        rows.aggregate(all = Combining(part("early combiner"))(n)).peek(|all| assert!(!all.is_empty()));
        late.partition_aggregate(last = part("task aggregator")(n)).peek(|| ());
        late.group_by(key).aggregate(last = part("aggregator")(n)).peek(|| ());
        late.group_by(key).persistent_aggregate(&reduced, last = Reducing(part("reducer"))(n));
        late.aggregate(sum = fold(0, |sum, n| sum + trap.row("fold", n).unwrap())).peek(|| ());
    }
    .parallelism(tasks)
    .fails();
    Outcome { error, sunk, visited, counted: counts.snapshot().values().sum() }
}

#[track_caller]
fn assert_blames(error: &Error, kind: &str, marker: &str) {
    let operation = error.operation().unwrap_or_else(|| panic!("no operation in: {error}"));
    let line = include_str!("user_code.rs").lines().nth(operation.line as usize - 1).unwrap();
    assert!(line.contains(&format!("{marker:?}")), "{marker:?} is not on the line of: {error}");
    assert_eq!((operation.kind, operation.file), (kind, file!()), "{error}");
    let text = error.to_string();
    let place = format!("{}:{}", file!(), operation.line);
    assert!(text.contains(kind) && text.contains(&place) && text.contains("trapped"), "{error}");
}

/// Sets each trap, as an error and as a panic, on one task and on three. `places` has each operation's kind.
fn for_each_outcome(places: &[(&str, &'static str)], check: impl Fn(Outcome)) {
    for &(kind, place) in places {
        for (panics, tasks) in [(false, 1), (false, 3), (true, 1), (true, 3)] {
            let census = Census::default();
            let outcome = run(Trap { place, panics }, tasks, &census);
            assert_blames(&outcome.error, kind, place.split(':').next().unwrap());
            assert!(outcome.error.is_panic() || !panics, "{}", outcome.error);
            census.assert_all_dropped();
            check(outcome);
        }
    }
}

#[track_caller]
fn assert_committed(outcome: &Outcome, batches: RangeInclusive<u64>) {
    let Outcome { error, sunk, visited, counted } = outcome;
    assert!(counted % 10 == 0 && batches.contains(&(counted / 10)), "{counted} rows after: {error}");
    let expected = Vec::from_iter(0..*counted as u32);
    assert_eq!((sunk, visited), (&expected, &expected), "{error}");
}

fn assert_batch_3_left_no_trace(outcome: Outcome) {
    assert_eq!(outcome.error.batch(), Some(3), "{}", outcome.error);
    assert_committed(&outcome, 2..=2);
}

#[test]
fn a_closure_in_the_first_stage_fails_its_batch() {
    let places = [
        ("filter", "early filter"),
        ("with", "early with"),
        ("each", "early each"),
        ("each", "lazy each"),
        ("peek", "early peek"),
        ("partition", "early partition"),
    ];
    for_each_outcome(&places, assert_batch_3_left_no_trace);
}

#[test]
fn a_closure_in_a_later_stage_fails_its_batch() {
    let places =
        [("scan", "scan"), ("filter", "late filter"), ("map", "late map"), ("flat_map", "late flat_map")];
    for_each_outcome(&places, assert_batch_3_left_no_trace);
}

#[test]
fn an_aggregator_fails_its_batch() {
    let places = [
        ("aggregate", "early combiner: init"),
        ("aggregate", "early combiner: combine"),
        ("partition_aggregate", "task aggregator: aggregate"),
        ("partition_aggregate", "task aggregator: complete"),
        ("aggregate", "aggregator: aggregate"),
        ("aggregate", "aggregator: complete"),
        ("persistent_aggregate", "reducer: reduce"),
        ("aggregate", "fold"),
    ];
    for_each_outcome(&places, assert_batch_3_left_no_trace);
}

#[test]
fn a_spout_or_a_bolt_fails_its_batch() {
    let places = [("spout", "spout: next"), ("bolt", "early bolt: execute"), ("bolt", "late bolt: execute")];
    for_each_outcome(&places, assert_batch_3_left_no_trace);
}

#[test]
fn a_failure_at_the_start_lets_no_row_through() {
    let places = [
        ("spout", "spout: open"),
        ("bolt", "early bolt: prepare"),
        ("bolt", "late bolt: prepare"),
        ("bolt", "per_task"),
        ("sink", "sink: open"),
    ];
    for_each_outcome(&places, |outcome| {
        assert_eq!(outcome.error.batch(), None);
        assert_committed(&outcome, 0..=0);
    });
}

#[test]
fn a_failure_at_the_end_is_reported_after_every_commit() {
    let places = [
        ("spout", "spout: close"),
        ("bolt", "early bolt: cleanup"),
        ("bolt", "late bolt: cleanup"),
        ("sink", "sink: close"),
    ];
    for_each_outcome(&places, |outcome| {
        assert_eq!(outcome.error.batch(), None);
        assert_committed(&outcome, 6..=6);
    });
}

#[test]
fn a_failed_ack_leaves_its_batch_committed() {
    for_each_outcome(&[("spout", "spout: ack")], |outcome| assert_committed(&outcome, 3..=6));
}

/// Other sinks may have had the batch already.
#[test]
fn a_failed_effect_keeps_its_batch_out_of_the_state() {
    for_each_outcome(&[("sink", "sink: write"), ("for_each", "for_each")], |outcome| {
        assert_eq!((outcome.error.batch(), outcome.counted), (Some(3), 20), "{}", outcome.error);
        assert!([20, 30].map(|end| Vec::from_iter(0..end)).contains(&outcome.sunk), "{:?}", outcome.sunk);
    });
}

#[test]
fn a_panic_in_an_iterator_is_the_spouts() {
    let (trap, census, mut rows) = (Trap { place: "iterator", panics: true }, Census::default(), Vec::new());
    let numbers =
        |place| (0..).map(move |n| trap.row(place, n).unwrap()).zip(std::iter::repeat(census.track()));
    let error = trident! {
        spout numbers(n: u32, tracked: Tracked) = iter(numbers("iterator"));
        numbers.project(n).sink(&mut rows);
    }
    .fails();
    assert_blames(&error, "spout", "iterator");
    assert!(Vec::from_iter(0..BAD_ROW).starts_with(&rows), "{rows:?}");

    rows.clear();
    let error = trident! {
        spout numbers(n: u32, tracked: Tracked) = FixedBatch::new(10, numbers("iterator"));
        numbers.project(n).sink(&mut rows);
    }
    .fails();
    assert_blames(&error, "spout", "iterator");
    assert_eq!(rows, Vec::from_iter(0..20));
    census.assert_all_dropped();
}

#[test]
fn a_failure_ends_spouts_that_are_silent_or_endless() {
    let (trap, inbox) = (Trap { place: "beside", panics: false }, Inbox::<u32>::new());
    let (_sender, receiver) = crossbeam_channel::bounded::<u32>(1);
    let error = trident! {
        spout a(n: u32) = &inbox;
        spout b(n: u32) = receiver;
        spout c(n: u32) = iter(std::iter::repeat(0));
        spout d(n: u32) = FixedBatch::new(10, 0..60).cycle();
        a.merge(b).merge(c).merge(d).peek(|n| trap.row("beside", n).map(drop))?;
    }
    .fails();
    assert_blames(&error, "peek", "beside");
    assert!(inbox.send(1).is_err());
}
