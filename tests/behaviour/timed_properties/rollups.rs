//! Aggregates of the results of windows: in the same window, or in a second one.

use trident::prelude::*;

use super::model::{self, by_key, grouped, spans, sum};
use super::{Event, Keys, check, ms};

#[test]
fn a_second_aggregate_works_on_each_closed_window() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout events(Event { key, at, .. }) = case.left.spout();
                let (timely, _) = events.parallelism_hint(case.hints[0]).event_time(at, case.left.max_delay());
                timely
                    .sliding_window(ms(case.size), ms(case.slide))
                    .group_by(key)
                    .aggregate(count = Count())
                    .parallelism_hint(case.hints[1])
                    .aggregate(keys = Count(), most = Max(count))
                    .parallelism_hint(case.hints[2])
                    .sink(out);
            }
        },
        |case| {
            let summary = |((start, end), rows): (model::Span, Vec<&Event>)| {
                let counts = Vec::from_iter(by_key(&rows).iter().map(|(_, rows)| rows.len() as u64));
                (counts.len() as u64, *counts.iter().max().unwrap(), Millis(start), Millis(end))
            };
            model::sliding(case, &case.left.timely()).into_iter().map(summary).collect()
        },
    );
}

#[test]
fn the_top_keys_are_found_in_each_window() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout events(Event { key, n, at, .. }) = case.left.spout();
                let (timely, _) = events.event_time(at, case.left.max_delay());
                timely
                    .tumbling_window(ms(case.size))
                    .group_by(key)
                    .aggregate(total = Sum(n))
                    .sort_by(total, key)
                    .take(2)
                    .project(total, key, window_start)
                    .sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let top = |((start, _), rows): (model::Span, Vec<&Event>)| {
                let totals = by_key(&rows).into_iter().map(|(key, rows)| (sum(&rows), key, Millis(start)));
                std::collections::BTreeSet::from_iter(totals).into_iter().take(2)
            };
            model::tumbling(case, &case.left.timely()).into_iter().flat_map(top).collect()
        },
    );
}

#[test]
fn rows_show_their_tumbling_window_before_any_aggregate() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout events(Event { id, at, .. }) = case.left.spout();
                let (timely, _) = events.event_time(at, case.left.max_delay());
                timely.tumbling_window(ms(case.size)).project(id, window_start, window_end).sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let windows = model::tumbling(case, &case.left.timely()).into_iter();
            windows
                .flat_map(|((start, end), rows)| {
                    rows.into_iter().map(move |row| (row.id, Millis(start), Millis(end)))
                })
                .collect()
        },
    );
}

/// A test that each result of the first window counts at its last instant in a second, sliding one.
macro_rules! rolls_up {
    ($name:ident, $model:ident, |$case:ident| $($window:tt)*) => {
        #[test]
        fn $name() {
            check(
                Keys::Shared,
                |$case, out| {
                    trident! {
                        spout events(Event { key, n, at, .. }) = $case.left.spout();
                        let (timely, _) =
                            events.parallelism_hint($case.hints[0]).event_time(at, $case.left.max_delay());
                        timely
                            .group_by(key)
                            .$($window)*
                            .aggregate(part = Sum(n))
                            .parallelism_hint($case.hints[1])
                            .sliding_window(ms(20), ms(8))
                            .aggregate(parts = Count(), total = Sum(part))
                            .parallelism_hint($case.hints[2])
                            .sink(out);
                    }
                },
                |case| {
                    let keys = by_key(&case.left.timely());
                    let parts = keys.iter().flat_map(|(_, rows)| model::$model(case, rows)).flat_map(|((_, end), rows)| {
                        spans(end - 1, 20, 8).map(move |span| (span, sum(&rows)))
                    });
                    let total = |((start, end), parts): (model::Span, Vec<i64>)| {
                        (parts.len() as u64, parts.iter().sum::<i64>(), Millis(start), Millis(end))
                    };
                    grouped(parts).into_iter().map(total).collect()
                },
            );
        }
    };
}

rolls_up!(tumbling_windows_roll_up, tumbling, |case| tumbling_window(ms(case.size)));
rolls_up!(sliding_windows_roll_up, sliding, |case| sliding_window(ms(case.size), ms(case.slide)));
rolls_up!(sessions_roll_up, sessions, |case| session_window(ms(case.size)));
