//! One executable can be started with different arguments. Those that shape the results must agree.

use std::time::Duration;

use crate::support::*;

#[test]
fn processes_whose_lengths_or_limits_differ_do_not_start() {
    let operations =
        ["event_time", "sliding_window", "sliding_window", "take", "sort_by", "tumbling_window", "join"];
    for (odd, operation) in operations.into_iter().enumerate() {
        let count = |setting| 1 + usize::from(setting == odd && process() + 1 == processes());
        let seconds = |setting| Duration::from_secs(count(setting) as u64);
        let outcome = trident! {
            cluster cluster();
            spout numbers(n: i64) = FixedBatch::new(4, 0..8);
            let (rows, _) = numbers.with(at = |n| Millis(n)).event_time(at, seconds(0));
            rows.sliding_window(seconds(1), seconds(2)).aggregate(rows = Count()).for_each(|| ());
            numbers.take(count(3)).for_each(|| ());
            numbers.sort_by(n).take(count(4)).for_each(|| ());
            rows.tumbling_window(seconds(5)).for_each(|window_start| _ = window_start);
            let side = rows.project(n);
            side.join(side, n).within(seconds(6)).for_each(|| ());
        }
        .run();
        assert_refused(outcome, operation);
    }
}

#[test]
fn processes_whose_keys_would_expire_differently_do_not_start() {
    for odd in ["persistent_aggregate", "scan"] {
        let state = |name| match name == odd && process() + 1 == processes() {
            true => State::<u64, u64>::new(name).ttl(Duration::from_secs(60)),
            false => State::new(name),
        };
        let (counts, last) = (state("persistent_aggregate"), state("scan"));
        let outcome = trident! {
            cluster cluster();
            spout numbers(n: u64) = FixedBatch::new(4, 0..8);
            numbers.group_by(n).persistent_aggregate(&counts, count = Count());
            numbers.group_by(n).scan(&last, |slot, n| *slot = Some(n));
        }
        .run();
        assert_refused(outcome, odd);
    }
}

#[track_caller]
fn assert_refused(outcome: trident::Result<Report>, operation: &str) {
    assert_eq!(outcome.is_err(), processes() > 1, "{operation}: {outcome:?}");
    if let Err(error) = outcome {
        assert_eq!(error.operation().unwrap().kind, operation, "{error}");
        assert!(error.to_string().contains(&format!("but process {} has", processes() - 1)), "{error}");
    }
}
