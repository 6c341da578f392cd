//! Joins of the rows with even values to those with odd ones. Some rows have no key.

use std::collections::HashMap;

use fastrand::Rng;
use trident::prelude::*;

use super::{MAX_DELAY, Row, assert_same, input, restart_at_random};
use crate::support::{Output, millis, sorted};

type Pair = (Option<u32>, Option<u32>);

fn has_key(v: u32) -> bool {
    !v.is_multiple_of(13)
}

fn outer_join<'r>(rows: impl Iterator<Item = &'r Row>, distance: i64) -> Vec<Pair> {
    let (lefts, rights): (Vec<&Row>, Vec<&Row>) = rows.partition(|(.., v)| v % 2 == 0);
    let meet = |a: &Row, b: &Row| (a.1 - b.1).abs() <= distance && a.0 == b.0 && has_key(a.2) && has_key(b.2);
    let alone = |own: &[&Row], others: &[&Row]| {
        Vec::from_iter(
            own.iter().filter(|row| !others.iter().any(|other| meet(row, other))).map(|row| Some(row.2)),
        )
    };
    let mut pairs = Vec::from_iter(alone(&lefts, &rights).into_iter().map(|left| (left, None)));
    pairs.extend(alone(&rights, &lefts).into_iter().map(|right| (None, right)));
    for left in &lefts {
        pairs.extend(
            rights.iter().filter(|right| meet(left, right)).map(|right| (Some(left.2), Some(right.2))),
        );
    }
    pairs
}

/// A batch's table rows count for all of its other rows.
fn lookup(input: &[Vec<Row>]) -> Vec<Pair> {
    let (mut table, mut pairs) = (HashMap::new(), Vec::new());
    for batch in input {
        table.extend(batch.iter().filter(|(.., v)| v % 2 == 1 && has_key(*v)).map(|(key, _, v)| (key, *v)));
        for (key, _, v) in batch.iter().filter(|(.., v)| v % 2 == 0) {
            pairs.push((Some(*v), table.get(key).copied().filter(|_| has_key(*v))));
        }
    }
    pairs
}

#[test]
fn joins_in_windows_within_a_time_and_over_everything() {
    for (seed, (size, slide, distance)) in (0..).zip([(50, 50, 30), (60, 20, 0), (90, 40, 200)]) {
        let (mut random, outputs) = (Rng::with_seed(seed), <[Output<Pair>; 4]>::default());
        let input = input(&mut random, MAX_DELAY);
        restart_at_random(&mut random, &input, 4, |store, spout| {
            trident!(move {
                checkpoint store;
                spout rows(name: String, ms: i64, v: u32) = spout;
                let (timely, _) = rows.with(at = |ms| Millis(ms)).event_time(at, millis(MAX_DELAY));
                let keyed = timely.with(key = |name, v| has_key(v).then(|| name.to_owned()));
                let lefts = keyed.filter(|v| v % 2 == 0).project(key, a = v);
                let rights = keyed.filter(|v| v % 2 == 1).project(key, b = v);

                let right_windows = rights.sliding_window(millis(size), millis(slide));
                lefts.sliding_window(millis(size), millis(slide)).outer_join(right_windows, key).name("windows")
                    .project(a, b).sink(outputs[0].clone());
                lefts.outer_join(rights, key).within(millis(distance)).name("outer").project(a, b).sink(outputs[1].clone());
                lefts.join(rights, key).within(millis(distance)).name("inner")
                    .map((a, b) = |a, b| (Some(a), Some(b))).sink(outputs[2].clone());
                let all_rights = rights.whole_input();
                lefts.whole_input().outer_join(all_rights, key).project(a, b).sink(outputs[3].clone());
            })
        });
        let rows = || input.iter().flatten();
        let window =
            |start| outer_join(rows().filter(|(_, at, _)| (start..start + size).contains(at)), i64::MAX);
        let near = outer_join(rows(), distance);
        let expected = [
            ("windows", (0..6000).step_by(slide as usize).flat_map(window).collect()),
            ("outer within", near.clone()),
            ("inner within", near.into_iter().filter(|(a, b)| a.and(*b).is_some()).collect()),
            ("the whole input", outer_join(rows(), i64::MAX)),
        ];
        for ((name, expected), output) in expected.into_iter().zip(outputs) {
            assert_same(&sorted(output.rows()), &sorted(expected), &format!("{name}, seed {seed}"));
        }
    }
}

/// Apart from the others, since its result depends on the batches, which therefore do not come in rounds.
#[test]
fn lookups() {
    for seed in 0..3 {
        let (mut random, output) = (Rng::with_seed(seed), Output::<Pair>::default());
        let input = input(&mut random, MAX_DELAY);
        restart_at_random(&mut random, &input, 1, |store, spout| {
            trident!(move {
                checkpoint store;
                spout rows(name: String, ms: i64, v: u32) = spout;
                let keyed = rows.with(key = |name, v| has_key(v).then(|| name.to_owned()));
                let table = keyed.filter(|v| v % 2 == 1).project(key, b = v);
                keyed.filter(|v| v % 2 == 0).lookup(table, key).name("latest")
                    .map((a, b) = |v, b| (Some(v), b)).sink(output.clone());
            })
        });
        assert_same(&sorted(output.rows()), &sorted(lookup(&input)), &format!("seed {seed}"));
    }
}
