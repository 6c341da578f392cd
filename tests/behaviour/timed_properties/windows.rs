//! Each kind of aggregator and each whole-row operation, in each kind of window.

use std::cmp::Reverse;

use trident::prelude::*;

use super::model::{self, Span, Windows, by_key, ids, sum};
use super::{Case, Event, Keys, check, ms};

/// A window's bound, as the model counts it.
trait Bound {
    fn number(self) -> i64;
}

impl Bound for Millis {
    fn number(self) -> i64 {
        self.0
    }
}

impl Bound for u64 {
    fn number(self) -> i64 {
        self as i64
    }
}

/// Associative, but not commutative.
struct Append;

impl Combiner<u32> for Append {
    type Value = Vec<u32>;

    fn zero(&self) -> Vec<u32> {
        Vec::new()
    }
    fn init(&self, id: u32) -> Vec<u32> {
        vec![id]
    }
    fn combine(&self, mut earlier: Vec<u32>, later: Vec<u32>) -> Vec<u32> {
        earlier.extend(later);
        earlier
    }
}

fn mix(digest: u32, id: u32) -> u32 {
    digest.wrapping_mul(31).wrapping_add(id + 1)
}

/// What `summary` makes of each window of each key.
fn per_window<V>(
    case: &Case,
    windows: for<'a> fn(&Case, &[&'a Event]) -> Windows<'a>,
    summary: impl Fn(&[&Event]) -> Vec<V>,
) -> Vec<(String, Span, V)> {
    let mut all = Vec::new();
    for (key, rows) in by_key(&case.left.timely()) {
        for (span, rows) in windows(case, &rows) {
            all.extend(summary(&rows).into_iter().map(|value| (key.clone(), span, value)));
        }
    }
    all
}

fn largest_first<'a>(rows: &[&'a Event]) -> Vec<&'a Event> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|row| Reverse(row.n));
    rows
}

/// A test that the operations, which end in the field `value`, give `summary` of each window of each key.
macro_rules! test {
    ($name:ident, $keys:expr, [$model:ident, $case:ident, $($window:tt)*], [$($operations:tt)*], $summary:expr) => {
        #[test]
        fn $name() {
            check(
                $keys,
                |$case, out| {
                    trident! {
                        spout events(Event { id, key, tag, n, at }) = $case.left.spout();
                        let (timely, _) =
                            events.parallelism_hint($case.hints[0]).event_time(at, $case.left.max_delay());
                        timely
                            .shuffle()
                            .parallelism_hint($case.hints[1])
                            .group_by(key)
                            .$($window)*
                            .$($operations)*
                            .parallelism_hint($case.hints[2])
                            .with(span = |window_start, window_end| (window_start.number(), window_end.number()))
                            .project(key, span, value)
                            .sink(out);
                    }
                },
                |case| per_window(case, model::$model, $summary),
            );
        }
    };
}

macro_rules! tests {
    ($model:ident, $keys:expr, |$case:ident| $($window:tt)*) => {
        mod $model {
            use super::*;

            test!(
                commutative_aggregators, $keys, [$model, $case, $($window)*],
                [aggregate(count = Count(), total = Sum(n), most = Max(tag))
                    .with(value = |count, total, most| (count, total, most))],
                |rows| vec![(rows.len() as u64, sum(rows), rows.iter().filter_map(|row| row.tag).max())]
            );
            test!(
                combiners_see_the_order_of_arrival, Keys::PerPartition, [$model, $case, $($window)*],
                [aggregate(all = Append(id), first = First(id), last = Last(id))
                    .with(value = |all, first, last| (all.to_vec(), first, last))],
                |rows| vec![(ids(rows), rows[0].id, rows[rows.len() - 1].id)]
            );
            test!(
                a_fold_sees_the_order_of_arrival, Keys::PerPartition, [$model, $case, $($window)*],
                [aggregate(value = fold(0, |digest, id| mix(digest, id)))],
                |rows| vec![ids(rows).into_iter().fold(0, mix)]
            );
            test!(
                the_top_rows_are_aggregated_in_their_window, Keys::PerPartition, [$model, $case, $($window)*],
                [sort_by(desc(n)).take(3).aggregate(value = Collect(id))],
                |rows| vec![ids(&largest_first(rows)).into_iter().take(3).collect::<Vec<_>>()]
            );
            test!(
                distinct_keeps_the_first_of_each, Keys::PerPartition, [$model, $case, $($window)*],
                [distinct(tag).with(value = |id| id)],
                |rows| model::grouped(rows.iter().map(|row| (row.tag, row.id))).iter().map(|it| it.1[0]).collect()
            );
            test!(
                max_by_keeps_the_last_of_the_largest, Keys::PerPartition, [$model, $case, $($window)*],
                [max_by(n).with(value = |id| id)],
                |rows| vec![rows.iter().max_by_key(|row| row.n).unwrap().id]
            );
        }
    };
}

tests!(tumbling, Keys::Shared, |case| tumbling_window(ms(case.size)));
tests!(sliding, Keys::Shared, |case| sliding_window(ms(case.size), ms(case.slide)));
tests!(sessions, Keys::Shared, |case| session_window(ms(case.size)));
tests!(tumbling_rows, Keys::PerPartition, |case| tumbling_window(Rows(case.size as usize)));
tests!(sliding_rows, Keys::PerPartition, |case| sliding_window(
    Rows(case.size as usize),
    Rows(case.slide as usize)
));

test!(
    a_second_aggregate_stays_within_the_key_of_a_session,
    Keys::Shared,
    [sessions, case, session_window(ms(case.size))],
    [aggregate(count = Count()).aggregate(value = Sum(count))],
    |rows| vec![rows.len() as u64]
);

test!(
    a_second_aggregate_stays_within_the_key_of_a_row_window,
    Keys::PerPartition,
    [sliding_rows, case, sliding_window(Rows(case.size as usize), Rows(case.slide as usize))],
    [aggregate(total = Sum(n)).aggregate(value = Sum(total))],
    |rows| vec![sum(rows)]
);
