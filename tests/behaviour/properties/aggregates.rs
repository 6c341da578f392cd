//! Aggregates and whole-row operations, per batch and over the whole input.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use trident::prelude::*;

use super::{Row, any_order, check_batches, check_stream, digest, exact, grouped, ids, mix, per_key, sum};

/// Associative, but not commutative.
struct Concatenate;

impl Combiner<&str> for Concatenate {
    type Value = String;

    fn zero(&self) -> String {
        String::new()
    }
    fn init(&self, text: &str) -> String {
        text.to_owned()
    }
    fn combine(&self, earlier: String, later: String) -> String {
        earlier + &later
    }
}

#[test]
fn built_ins_summarise_a_batch() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, key, tag, n }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .aggregate(rows = Count(), sum = Sum(n), min = Min(key), max = Max(tag), last = Last(id))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| {
            let (keys, tags) =
                (rows.iter().map(|row| row.key.clone()), rows.iter().filter_map(|row| row.tag));
            let (sum, last) = (rows.iter().map(|row| row.n).sum::<i64>(), rows.last().map(|row| row.id));
            vec![(rows.len() as u64, sum, keys.min(), tags.max(), last)]
        },
    );
}

#[test]
fn built_ins_skip_none_for_each_key() {
    check_batches(
        per_key,
        |case, out| {
            trident! {
                spout rows(Row { key, tag, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .group_by(key)
                    .aggregate(some = Count(tag), first = First(tag), mean = Mean(tag))
                    .map((key, all) = |key, some, first, mean| (key, (some, first, mean)))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| {
            grouped(
                rows,
                |row| row.key.clone(),
                |rows| {
                    let tags: Vec<u8> = rows.iter().filter_map(|row| row.tag).collect();
                    let total: f64 = tags.iter().copied().map(f64::from).sum();
                    (
                        tags.len() as u64,
                        tags.first().copied(),
                        tags.first().map(|_| total / tags.len() as f64),
                    )
                },
            )
        },
    );
}

#[test]
fn collect_keeps_the_order_of_each_key() {
    check_batches(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { id, key, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .shuffle()
                    .parallelism_hint(case.hints[1])
                    .group_by(key)
                    .aggregate(ids = Collect(id))
                    .parallelism_hint(case.hints[2])
                    .sink(out);
            }
        },
        |rows| grouped(rows, |row| row.key.clone(), ids),
    );
}

#[test]
fn a_fold_sees_each_key_of_two_fields_in_order() {
    check_batches(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { id, key, tag, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .group_by(tag, key)
                    .aggregate(digest = fold(0, |digest, id| mix(digest, id)))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| {
            let digests = grouped(rows, |row| (row.tag, row.key.clone()), digest);
            digests.into_iter().map(|((tag, key), digest)| (tag, key, digest)).collect()
        },
    );
}

#[test]
fn a_combiner_that_does_not_commute_keeps_the_order() {
    check_stream(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { key, tag, .. }) = iter(&case.rows);
                rows.parallelism_hint(case.hints[0])
                    .whole_input()
                    .group_by(tag)
                    .aggregate(all = Concatenate(key))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| grouped(rows, |row| row.tag, |rows| rows.iter().map(|row| &*row.key).collect::<String>()),
    );
}

#[test]
fn count_distinct_is_exact() {
    check_stream(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { key, n, .. }) = &case.rows;
                rows.parallelism_hint(case.hints[0])
                    .whole_input()
                    .group_by(n)
                    .aggregate(keys = CountDistinct(key))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| {
            grouped(
                rows,
                |row| row.n,
                |rows| BTreeSet::from_iter(rows.iter().map(|row| &row.key)).len() as u64,
            )
        },
    );
}

#[test]
fn the_whole_input_gives_one_row_even_if_it_is_empty() {
    check_stream(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, n, .. }) = case.channel();
                rows.parallelism_hint(case.hints[0])
                    .whole_input()
                    .aggregate(sum = Sum(n), first = First(id))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| vec![(rows.iter().map(|row| row.n).sum::<i64>(), rows.first().map(|row| row.id))],
    );
}

#[test]
fn an_aggregate_feeds_another() {
    check_stream(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { key, n, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .whole_input()
                    .group_by(key)
                    .aggregate(sum = Sum(n))
                    .parallelism_hint(case.hints[1])
                    .sort_by(desc(sum), key)
                    .take(5)
                    .parallelism_hint(case.hints[2])
                    .sink(out);
            }
        },
        |rows| {
            let mut sums = grouped(rows, |row| row.key.clone(), sum);
            sums.sort_by_key(|&(_, sum)| Reverse(sum));
            sums.truncate(5);
            sums
        },
    );
}

#[test]
fn partial_sums_add_up() {
    check_batches(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { key, n, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .shuffle()
                    .group_by(key)
                    .partition_aggregate(part = Sum(n))
                    .parallelism_hint(case.hints[1])
                    .group_by(key)
                    .aggregate(sum = Sum(part))
                    .parallelism_hint(case.hints[2])
                    .sink(out);
            }
        },
        |rows| grouped(rows, |row| row.key.clone(), sum),
    );
}

#[test]
fn the_sort_is_stable_with_none_last() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, tag, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .sort_by(desc(tag))
                    .parallelism_hint(case.hints[1])
                    .project(id)
                    .sink(out);
            }
        },
        |rows| {
            let mut rows = Vec::from_iter(rows);
            rows.sort_by_key(|row| Reverse(row.tag));
            ids(&rows)
        },
    );
}

#[test]
fn each_key_has_its_own_top_two() {
    check_batches(
        per_key,
        |case, out| {
            trident! {
                spout rows(Row { id, key, n, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .group_by(key)
                    .sort_by(n)
                    .take(2)
                    .parallelism_hint(case.hints[1])
                    .ungroup()
                    .project(key, id)
                    .sink(out);
            }
        },
        |rows| {
            let mut rows = rows.to_vec();
            rows.sort_by_key(|row| row.n);
            let groups = grouped(&rows, |row| row.key.clone(), ids).into_iter();
            groups.flat_map(|(key, ids)| ids.into_iter().take(2).map(move |id| (key.clone(), id))).collect()
        },
    );
}

#[test]
fn take_gives_the_first_rows_of_the_input() {
    check_stream(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, .. }) = &case.rows;
                rows.parallelism_hint(case.hints[0])
                    .whole_input()
                    .take(1500)
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| rows.iter().take(1500).map(|row| row.id).collect(),
    );
}

#[test]
fn max_by_gives_the_last_of_each_keys_largest() {
    check_stream(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { id, tag, n, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .whole_input()
                    .group_by(tag)
                    .max_by(n)
                    .parallelism_hint(case.hints[1])
                    .ungroup()
                    .project(tag, id)
                    .sink(out);
            }
        },
        |rows| grouped(rows, |row| row.tag, |rows| rows.iter().max_by_key(|row| row.n).unwrap().id),
    );
}

#[test]
fn min_by_gives_the_last_of_the_smallest() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, key, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .min_by(key)
                    .parallelism_hint(case.hints[1])
                    .project(id)
                    .sink(out);
            }
        },
        |rows| Vec::from_iter(rows.iter().rev().min_by_key(|row| &row.key).map(|row| row.id)),
    );
}

#[test]
fn distinct_keeps_the_first_row_of_each_value() {
    check_batches(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { id, key, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .distinct(key)
                    .parallelism_hint(case.hints[1])
                    .project(key, id)
                    .sink(out);
            }
        },
        |rows| grouped(rows, |row| row.key.clone(), |rows| rows[0].id),
    );
}
