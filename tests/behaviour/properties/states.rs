//! `persistent_aggregate` and `scan`.

use std::collections::{BTreeSet, HashMap};

use trident::prelude::*;

use super::{Case, Row, check_stream, digest, exact, grouped, ids, mix, per_key, sum};
use crate::support::Finish;

/// Pairs each row with the one before it, and forgets the key after a negative `n`.
fn follow(slot: &mut Option<u32>, id: u32, n: i64) -> Option<(u32, u32)> {
    std::mem::replace(slot, (n >= 0).then_some(id)).map(|before| (before, id))
}

#[test]
fn scan_sees_each_key_in_order() {
    check_stream(
        per_key,
        |case, out| {
            trident! {
                spout rows(Row { id, key, n, .. }) = iter(&case.rows);
                rows.parallelism_hint(case.hints[0])
                    .shuffle()
                    .parallelism_hint(case.hints[1])
                    .group_by(key)
                    .scan(&State::new("last"), pair = |slot, id, n| follow(slot, id, n))
                    .parallelism_hint(case.hints[2])
                    .project(key, pair)
                    .sink(out);
            }
        },
        |rows| {
            let mut slots = HashMap::new();
            let mut step = |row: &Row| follow(slots.entry(row.key.clone()).or_default(), row.id, row.n);
            rows.iter().filter_map(|row| Some((row.key.clone(), step(row)?))).collect()
        },
    );
}

#[test]
fn scan_without_a_key_sees_all_rows_in_order() {
    check_stream(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, n, .. }) = &case.rows;
                rows.parallelism_hint(case.hints[0])
                    .scan(&State::new("last"), pair = |slot, id, n| follow(slot, id, n))
                    .parallelism_hint(case.hints[1])
                    .project(pair)
                    .sink(out);
            }
        },
        |rows| {
            let mut slot = None;
            rows.iter().filter_map(|row| follow(&mut slot, row.id, row.n)).collect()
        },
    );
}

#[test]
fn new_values_are_the_running_totals_of_the_keys_that_a_batch_touched() {
    for case in Case::all() {
        let run = || {
            case.run(&|case, out| {
                trident! {
                    spout rows(Row { key, n, .. }) = case.batches();
                    rows.parallelism_hint(case.hints[0])
                        .group_by(key)
                        .persistent_aggregate(&State::new("sums"), sum = Sum(n))
                        .parallelism_hint(case.hints[1])
                        .sink(out);
                }
            })
        };
        let mut actual = run();
        case.assert_same(&run(), &actual);
        actual.iter_mut().for_each(|batch| batch.sort());

        let mut totals = HashMap::<String, i64>::new();
        let expected = case.rows.chunks(case.batch_size).map(|batch| {
            let mut sums = grouped(batch, |row| row.key.clone(), sum);
            for (key, sum) in &mut sums {
                *sum += totals.get(key).unwrap_or(&0);
                totals.insert(key.clone(), *sum);
            }
            sums
        });
        case.assert_same(&actual, &expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_second_run_with_other_hints_goes_on_from_the_states() {
    for case in Case::all() {
        let (digests, lists, last) = (State::new("digests"), State::new("lists"), State::new("last"));
        let (means, kinds) = (State::new("means"), State::new("kinds"));
        let (first, second) = case.rows.split_at(case.rows.len() / 2);
        for (rows, hint) in [(first, case.hints[0]), (second, case.hints[1])] {
            trident! {
                spout rows(Row { id, key, tag, n }) = FixedBatch::new(case.batch_size, rows);
                rows.group_by(key, tag)
                    .persistent_aggregate(&digests, digest = fold(0, |digest, id| mix(digest, id)));
                rows.group_by(tag).persistent_aggregate(&lists, ids = Collect(id));
                rows.group_by(key).scan(&last, pair = |slot, id, n| follow(slot, id, n));
                rows.group_by(key).persistent_aggregate(&means, mean = Mean(n));
                rows.group_by(n).persistent_aggregate(&kinds, keys = CountDistinct(key));
            }
            .parallelism(hint)
            .succeeds();
        }

        let rows = &case.rows;
        case.assert_same(&sorted(&digests), &grouped(rows, |row| (row.key.clone(), row.tag), digest));
        case.assert_same(&sorted(&lists), &grouped(rows, |row| row.tag, ids));
        let mean = |rows: &[&Row]| sum(rows) as f64 / rows.len() as f64;
        case.assert_same(&sorted(&means), &grouped(rows, |row| row.key.clone(), mean));
        let distinct = |rows: &[&Row]| BTreeSet::from_iter(rows.iter().map(|row| &row.key)).len() as u64;
        case.assert_same(&sorted(&kinds), &grouped(rows, |row| row.n, distinct));

        let slots = grouped(
            rows,
            |row| row.key.clone(),
            |rows| rows.last().filter(|row| row.n >= 0).map(|row| row.id),
        );
        case.assert_same(&[last.len()], &[slots.iter().filter(|(_, slot)| slot.is_some()).count()]);
        case.assert_same(&Vec::from_iter(slots.iter().map(|(key, _)| (key.clone(), last.get(key)))), &slots);
    }
}

fn sorted<K: Ord + std::hash::Hash + 'static, V: 'static>(state: &State<K, V>) -> Vec<(K, V)> {
    let mut entries = Vec::from_iter(state.snapshot());
    per_key(&mut entries);
    entries
}
