//! Row operations, forks and merges.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use trident::prelude::*;

use super::{Fixed, batches, temperatures};
use crate::support::{Finish, Recorder};

/// Storm's `Split` splits only at a space, and keeps "a\tb" whole.
#[test]
fn words_splits_at_any_white_space() {
    let mut out = Recorder::new();
    trident! {
        spout lines(id: u32, line: String) = batches(&[&[(1, " né  ici"), (2, "")], &[(3, "a\tb c")]]);
        lines.each(word = words(line)).project(word, id).sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("(né,1) (ici,1) | (a,3) (b,3) (c,3)");
}

#[test]
fn map_filter_and_flat_map_keep_the_order() {
    let mut out = Recorder::new();
    trident! {
        spout readings(city: String, t: i32) = temperatures();
        readings
            .map((twice, upper) = |city, t| (2 * t, city.to_uppercase()))
            .filter(|twice| twice < 0)
            .flat_map((name, value) = |upper, twice| [(upper, twice), (upper, -twice)])
            .sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("(OSLO,-6) (OSLO,6) (OSLO,-14) (OSLO,14) | (KÖLN,-2) (KÖLN,2)");
}

/// Storm refuses the duplicate name.
#[test]
fn a_new_field_shadows_an_old_one() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = batches(&[&[1]]);
        numbers.each(n = |n| [n + 1]).sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("2");
}

#[test]
fn each_use_of_a_stream_gets_all_its_rows() {
    let (mut cold, mut counts) = (Recorder::new(), Recorder::new());
    trident! {
        spout readings(city: String, t: i32) = temperatures();
        readings.filter(|t| t < 0).project(city).sink(&mut cold);
        readings.aggregate(count = Count()).sink(&mut counts);
    }
    .succeeds();
    cold.assert_any_order("Oslo Oslo | Köln");
    counts.assert_any_order("3 | 2");
}

/// Storm matches them by position, and gives (10,20).
#[test]
fn merge_matches_fields_by_name() {
    let mut out = Recorder::new();
    trident! {
        spout a(x: i32, y: i32) = batches(&[&[(1, 2)], &[(3, 4)]]);
        spout b(y: i32, x: i32) = batches(&[&[(10, 20)]]);
        a.merge(b).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(1,2) (20,10) | (3,4)");
}

fn lines() -> Fixed<&'static str> {
    batches(&[&["the cat the café"], &["the end"], &["café"]])
}

const NEW_COUNTS: &str = "(the,2) (cat,1) (café,1) | (the,3) (end,1) | (café,2)";

#[test]
fn a_state_passes_on_the_keys_that_each_batch_touched() {
    let (counts, mut out) = (State::new("counts"), Recorder::new());
    trident! {
        spout lines(line: String) = lines();
        lines
            .each(word = words(line))
            .group_by(word)
            .persistent_aggregate(&counts, count = Count())
            .parallelism_hint(2)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_any_order(NEW_COUNTS);
}

/// Storm replays the batch, so its peek sees (the,3) and (end,1) twice.
#[test]
fn a_transient_failure_replays_no_batch() {
    let (counts, mut out) = (State::new("counts"), Recorder::new());
    let (peeked, has_failed) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let report = trident! {
        spout lines(line: String) = lines();
        lines
            .each(word = words(line))
            .group_by(word)
            .persistent_aggregate(&counts, count = Count())
            .parallelism_hint(2)
            .global()
            .peek(|word, count| peeked.lock().unwrap().push(format!("{word}={count}")))
            .filter(|word| match word == "end" && !has_failed.swap(true, Ordering::SeqCst) {
                true => Err(Transient("once")),
                false => Ok(true),
            })?
            .sink(&mut out);
    }
    .succeeds();
    out.assert_any_order(NEW_COUNTS);
    let mut peeked = peeked.into_inner().unwrap();
    peeked.sort();
    assert_eq!(peeked, ["café=1", "café=2", "cat=1", "end=1", "the=2", "the=3"]);
    assert_eq!((report.retries, counts.get("the"), counts.get("end")), (1, Some(3), Some(1)));
}
