//! Every kind of window, with every kind of accumulator and selection that is kept in another way.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use trident::prelude::*;

use super::{MAX_DELAY, Row, assert_same, by_key, input, restart_at_random};
use crate::support::{Output, millis, sorted};

/// The results of one window, from its values in their order of arrival.
type Model = fn(&[u32]) -> Vec<String>;

fn digest(digest: u64, value: u32) -> u64 {
    digest.wrapping_mul(31).wrapping_add(value.into())
}

fn texts<'v>(values: impl IntoIterator<Item = &'v u32>) -> Vec<String> {
    values.into_iter().map(u32::to_string).collect()
}

/// `digest` as an aggregator of one's own.
struct Digest;

impl Aggregator<u32> for Digest {
    type State = u64;
    type Output = u64;

    fn init(&self) -> u64 {
        0
    }
    fn aggregate(&self, state: &mut u64, value: u32) -> Result<(), BoxError> {
        *state = digest(*state, value);
        Ok(())
    }
    fn complete(&self, state: u64, out: &mut Emitter<u64>) -> Result<(), BoxError> {
        out.emit(state);
        Ok(())
    }
}

/// In the order of the chains of `in_scope`.
const MODELS: [(&str, Model); 8] = [
    ("commutative", |all| vec![format!("{} {}", all.len(), all.iter().sum::<u32>())]),
    ("ordered", |all| vec![format!("{} {}", all[0], all[all.len() - 1])]),
    ("growing", |all| vec![format!("{all:?} {}", BTreeSet::from_iter(all.iter().map(|v| v % 3)).len())]),
    ("fold", |all| vec![format!("{0} {0}", all.iter().copied().fold(0, digest))]),
    ("sort_by", |all| texts(sorted(all).into_iter().rev())),
    ("sort_by and take", |all| texts(sorted(all).into_iter().take(2))),
    ("distinct", |all| {
        let mut seen = BTreeSet::new();
        texts(all.iter().filter(|&v| seen.insert(v % 3)))
    }),
    ("max_by", |all| texts(all.iter().max_by_key(|&v| v % 3))),
];

/// A pipeline with each of `MODELS` in the scope that the operations make.
macro_rules! in_scope {
    ($outputs:ident, $($scope:tt)*) => {
        |store, spout| trident!(move {
            checkpoint store;
            spout rows(key: String, ms: i64, v: u32) = spout;
            let (timely, _) = rows.with(at = |ms| Millis(ms)).event_time(at, millis(MAX_DELAY));
            let scoped = timely.with(third = |v| v % 3).group_by(key)$($scope)*;

            scoped.aggregate(n = Count(), sum = Sum(v))
                .with(text = |n, sum| format!("{n} {sum}")).project(key, text).sink($outputs[0].clone());
            scoped.aggregate(first = First(v), last = Last(v))
                .with(text = |first, last| format!("{first} {last}")).project(key, text).sink($outputs[1].clone());
            scoped.aggregate(all = Collect(v), n = CountDistinct(third))
                .with(text = |all, n| format!("{all:?} {n}")).project(key, text).sink($outputs[2].clone());
            scoped.aggregate(folded = fold(0, |acc, v| digest(acc, v)), own = Digest(v))
                .with(text = |folded, own| format!("{folded} {own}")).project(key, text).sink($outputs[3].clone());
            scoped.sort_by(desc(v)).with(text = |v| v.to_string()).project(key, text).sink($outputs[4].clone());
            scoped.sort_by(v).take(2).with(text = |v| v.to_string()).project(key, text).sink($outputs[5].clone());
            scoped.distinct(third).with(text = |v| v.to_string()).project(key, text).sink($outputs[6].clone());
            scoped.max_by(third).with(text = |v| v.to_string()).project(key, text).sink($outputs[7].clone());
        })
    };
}

type Outputs = [Output<(String, String)>; MODELS.len()];

/// The random numbers, an input with some late rows, and empty sinks.
fn case(seed: u64) -> (Rng, Vec<Vec<Row>>, Outputs) {
    let mut random = Rng::with_seed(seed);
    let input = input(&mut random, MAX_DELAY + 3);
    (random, input, Outputs::default())
}

/// `windows` gets one key's timely times and values, and gives the values of each window in the order of their ends.
fn check(
    input: &[Vec<Row>],
    outputs: &Outputs,
    case: &str,
    windows: impl Fn(&[(i64, u32)]) -> Vec<Vec<u32>>,
) {
    let mut newest = 0;
    let timely = input.iter().flatten().filter(|(_, at, _)| {
        newest = newest.max(*at);
        newest - at <= MAX_DELAY
    });
    let keys = by_key(timely.map(|(key, at, v)| (key.as_str(), (*at, *v))));
    for ((name, model), output) in MODELS.iter().zip(outputs) {
        let mut expected = Vec::new();
        for (key, rows) in &keys {
            expected.extend(windows(rows).iter().flat_map(|all| model(all)).map(|text| (key.clone(), text)));
        }
        let mut actual = output.rows();
        actual.sort_by(|a, b| a.0.cmp(&b.0));
        assert_same(&actual, &expected, &format!("{name} in {case}"));
    }
}

fn values_during(rows: &[(i64, u32)], times: std::ops::Range<i64>) -> Vec<u32> {
    rows.iter().filter(|(at, _)| times.contains(at)).map(|&(_, v)| v).collect()
}

#[test]
fn tumbling_and_sliding_windows() {
    for (seed, (size, slide)) in (0..).zip([(50, 50), (90, 30), (70, 20), (20, 45)]) {
        let (mut random, input, outputs) = case(seed);
        let pipeline = in_scope!(outputs, .sliding_window(millis(size), millis(slide)).name("windows"));
        restart_at_random(&mut random, &input, 8, pipeline);
        check(&input, &outputs, &format!("{size} ms every {slide}"), |rows| {
            let starts = (0..6000).step_by(slide as usize);
            starts
                .map(|start| values_during(rows, start..start + size))
                .filter(|all| !all.is_empty())
                .collect()
        });
    }
}

#[test]
fn sessions() {
    for (seed, gap) in (10..).zip([4, 9, 60]) {
        let (mut random, input, outputs) = case(seed);
        restart_at_random(
            &mut random,
            &input,
            8,
            in_scope!(outputs, .session_window(millis(gap)).name("visits")),
        );
        check(&input, &outputs, &format!("sessions with a gap of {gap}"), |rows| {
            let times = sorted(rows.iter().map(|&(at, _)| at));
            let sessions = times.chunk_by(|earlier, later| later - earlier < gap);
            sessions.map(|times| values_during(rows, times[0]..times[times.len() - 1] + 1)).collect()
        });
    }
}

#[test]
fn windows_of_rows() {
    for (seed, (size, slide)) in (20..).zip([(7, 7), (9, 4), (3, 5)]) {
        let (mut random, input, outputs) = case(seed);
        let pipeline =
            in_scope!(outputs, .sliding_window(Rows(size as _), Rows(slide as _)).name("last rows"));
        restart_at_random(&mut random, &input, 8, pipeline);
        check(&input, &outputs, &format!("{size} rows every {slide}"), |rows| {
            let start =
                |end: usize| if size == slide { (end - 1) / size * size } else { end.saturating_sub(size) };
            let ends = (1..=rows.len()).filter(|&end| end % slide == 0 || end == rows.len());
            ends.map(|end| values_during(&rows[start(end)..end], 0..i64::MAX)).collect()
        });
    }
}

#[test]
fn the_whole_input() {
    for seed in 30..32 {
        let (mut random, input, outputs) = case(seed);
        restart_at_random(&mut random, &input, 8, in_scope!(outputs, .whole_input()));
        check(&input, &outputs, "the whole input", |rows| vec![values_during(rows, 0..i64::MAX)]);
    }
}

/// A task's part stays with that task, so its own hint is fixed; the parts add up whatever the others are.
#[test]
fn parts_of_tasks_and_windows_of_windows() {
    let (mut random, [parts, totals, firsts]) = (Rng::with_seed(40), <[Output<(i64, u64)>; 3]>::default());
    let input = input(&mut random, MAX_DELAY);
    restart_at_random(&mut random, &input, 0, |store, spout| {
        trident!(move {
            checkpoint store;
            spout rows(key: String, ms: i64, v: u32) = spout;
            let (timely, _) = rows.with(at = |ms| Millis(ms)).event_time(at, millis(MAX_DELAY));

            timely.shuffle().parallelism_hint(3).tumbling_window(millis(200)).name("parts")
                .group_by(key).partition_aggregate(sum = Sum(v)).parallelism_hint(3)
                .map((start, sum) = |window_start, sum| (window_start.0, sum)).sink(parts.clone());
            timely.group_by(key).tumbling_window(millis(20)).name("short").aggregate(part = Sum(v))
                .tumbling_window(millis(200)).name("long").aggregate(sum = Sum(part))
                .map((start, sum) = |window_start, sum| (window_start.0, sum)).sink(totals.clone());
            timely.tumbling_window(millis(200)).take(1).name("first")
                .map((start, v) = |window_start, v| (window_start.0, u64::from(v))).sink(firsts.clone());
        })
    });
    let add_up = |rows: Vec<(i64, u64)>| {
        let mut sums = BTreeMap::new();
        rows.into_iter().for_each(|(start, v)| *sums.entry(start).or_default() += v);
        Vec::<(i64, u64)>::from_iter(sums)
    };
    let rows = Vec::from_iter(input.iter().flatten().map(|(_, at, v)| (at / 200 * 200, u64::from(*v))));
    let first_rows = BTreeMap::from_iter(rows.iter().rev().copied());
    assert_same(&add_up(parts.rows()), &add_up(rows.clone()), "partition_aggregate");
    assert_same(&totals.rows(), &add_up(rows), "the roll-up");
    assert_same(&firsts.rows(), &Vec::from_iter(first_rows), "take");
}
