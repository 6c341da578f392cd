//! Runs that fail while windows are open.

use std::time::Duration;

use trident::prelude::*;

use super::ms;
use crate::support::{Census, Finish, Tracked};

#[test]
fn an_overflow_across_panes_is_an_error() {
    let error = trident! {
        spout events(n: u64, at: Millis) = iter([(u64::MAX, Millis(0)), (1, Millis(5))]);
        let (timely, _) = events.event_time(at, Duration::ZERO);
        timely.sliding_window(ms(10), ms(5)).aggregate(total = Sum(n)).peek(|| ());
    }
    .fails();
    assert!(!error.is_panic() && error.to_string().contains("does not fit in `u64`"), "{error}");
}

#[test]
fn what_windows_and_joins_hold_is_dropped_however_the_run_ends() {
    for bad_row in [0, 150, 1000] {
        let (_deadline, census) = (crate::support::deadline(), Census::default());
        let rows = (0..300).map(|n| (n % 7, Millis(n), census.track()));
        let result = trident! {
            spout events(key: i64, at: Millis, value: Tracked) = FixedBatch::new(20, rows);
            let (timely, _) = events.event_time(at, ms(30));
            let keys = timely.peek(|at| assert_ne!(at.0, bad_row)).project(key);
            timely.group_by(key).session_window(ms(9)).aggregate(all = Collect(value)).peek(|| ());
            timely.sliding_window(ms(9), ms(2)).aggregate(last = Last(value)).peek(|| ());
            timely.sliding_window(Rows(9), Rows(2)).take(3).peek(|| ());
            timely.join(keys, key).within(ms(9)).peek(|| ());
        }
        .parallelism(3)
        .run();
        assert_eq!(result.is_err(), bad_row < 300);
        census.assert_all_dropped();
    }
}
