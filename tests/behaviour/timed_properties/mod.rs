//! Windows and joins on random disorder, partitions, batch cuts and hints, against brute force.
//! Seeds are fixed, and a failure prints its own.

mod joins;
mod mixtures;
mod model;
mod rollups;
mod windows;

use std::fmt::Debug;
use std::time::Duration;

use trident::Partitions;
use trident::prelude::*;

use crate::support::{Blocks, Finish, seeds};

const SEEDS: u64 = 36;

#[derive(Clone, Debug)]
struct Event {
    id: u32,
    key: String,
    tag: Option<u8>,
    n: i64,
    at: Millis,
}

/// Rows of different partitions have no promised order, so where order counts they share no key.
#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Shared,
    PerPartition,
}

/// Partitions of batches.
struct Input {
    partitions: Vec<Vec<Vec<Event>>>,
    delay: i64,
    /// If not, the runtime may join them, and read the partitions in turns.
    keeps_batches: bool,
}

impl Input {
    fn new(random: &mut fastrand::Rng, len: usize, pace: i64, keys: Keys) -> Self {
        let (count, variety) = (random.usize(1..=3), random.usize(1..=3 + len / 30));
        let disorder = [0, 0, 3, 25][random.usize(..4)];
        let (mut rows, mut now) = (vec![Vec::new(); count], random.i64(-60..0));
        for id in 0..len as u32 {
            // A slow pace gives long runs of rows in one window.
            now += if random.i64(0..pace) == 0 { random.i64(1..4) } else { 0 };
            now += if random.u8(..100) == 0 { random.i64(0..80) } else { 0 };
            let (partition, key) = (random.usize(..count), random.usize(..variety));
            let stem = ["k", "a key that is too long to pack "][key % 2];
            rows[partition].push(Event {
                id,
                key: format!("{stem}{key}/{}", if keys == Keys::Shared { 0 } else { partition }),
                tag: Some(random.u8(..4)).filter(|&tag| tag > 0),
                n: random.i64(-9..9),
                at: Millis(now - random.i64(0..=disorder)),
            });
        }
        let delay = [0, disorder / 2, disorder, 1_000_000][random.usize(..4)];
        let longest = random.usize(2 + len / 20..=2 + len);
        let mut cut = |mut rows: Vec<Event>| {
            let mut batches = Vec::new();
            while !rows.is_empty() {
                batches.push(rows.drain(..random.usize(..=longest).min(rows.len())).collect());
            }
            batches
        };
        Self { partitions: rows.into_iter().map(&mut cut).collect(), delay, keeps_batches: true }
    }

    fn spout(&self) -> Partitions<Blocks<Event>> {
        partitions(self.partitions.iter().map(|blocks| Blocks::new(blocks, self.keeps_batches)))
    }

    fn max_delay(&self) -> Duration {
        ms(self.delay)
    }

    fn rows(&self) -> Vec<&Event> {
        self.partitions.iter().flatten().flatten().collect()
    }

    fn batch(&self, index: usize) -> Vec<&Event> {
        self.partitions.iter().filter_map(|batches| batches.get(index)).flatten().collect()
    }

    /// The rows that no earlier row of their partition is more than the delay ahead of.
    fn timely(&self) -> Vec<&Event> {
        let mut timely = Vec::new();
        for batches in &self.partitions {
            let rows = Vec::from_iter(batches.iter().flatten());
            let is_timely = |at: &usize| rows[..*at].iter().all(|it| it.at.0 - rows[*at].at.0 <= self.delay);
            timely.extend((0..rows.len()).filter(is_timely).map(|at| rows[at]));
        }
        timely
    }
}

struct Case {
    seed: u64,
    left: Input,
    right: Input,
    /// Milliseconds or rows. `size` is also the gap of a session, and the reach of `within`.
    size: i64,
    slide: i64,
    hints: [usize; 3],
    max_pending: usize,
}

impl Case {
    fn new(seed: u64, keys: Keys) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let len = [0, 1, 12, 80, 200, 200, 400, 700, 700][seed as usize % 9];
        let pace = [1, 2, 30][random.usize(..3)];
        let (size, slide) = [(10, 5), (10, 3), (4, 9), (7, 1), (1, 2), (3, 2), (6, 6)][seed as usize % 7];
        let mut left = Input::new(&mut random, len, pace, keys);
        let right_len = random.usize(..=len.max(20) / 2);
        let mut right = Input::new(&mut random, right_len, (pace / 3).max(1), keys);
        (left.keeps_batches, right.keeps_batches) = (seed.is_multiple_of(2), seed.is_multiple_of(2));
        let (hints, max_pending) = ([(); 3].map(|()| random.usize(1..=7)), random.usize(1..=6));
        Self { seed, left, right, size, slide, hints, max_pending }
    }
}

fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap())
}

/// The pipeline must give the model's rows, in any order, and a second run must repeat the first exactly.
#[track_caller]
fn check<T: Ord + Debug>(
    keys: Keys,
    pipeline: impl for<'a> Fn(&'a Case, &'a mut Vec<T>) -> Topology<'a>,
    model: impl Fn(&Case) -> Vec<T>,
) {
    let mut compared = 0;
    for case in seeds(SEEDS).map(|seed| Case::new(seed, keys)) {
        let Case { seed, size, slide, hints, .. } = case;
        let assert_same = |actual: &[T], expected: &[T], what: &str| {
            let at = actual.iter().zip(expected).take_while(|(a, b)| a == b).count();
            let case = format!("seed {seed}, size {size}, slide {slide}, hints {hints:?}");
            assert_eq!(actual.get(at), expected.get(at), "row {at} against {what}; {case}");
        };
        let [mut actual, again] = [(); 2].map(|()| {
            let mut out = Vec::new();
            pipeline(&case, &mut out).max_pending(case.max_pending).succeeds();
            out
        });
        assert_same(&actual, &again, "a second run");
        let mut expected = model(&case);
        actual.sort();
        expected.sort();
        assert_same(&actual, &expected, "the model");
        compared += expected.len();
    }
    assert!(compared > 100 * seeds(SEEDS).count() / SEEDS as usize, "only {compared} rows were compared");
}

#[test]
fn each_row_is_either_timely_or_late() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout events(Event { id, at, .. }) = case.left.spout();
                let (timely, late) = events.parallelism_hint(case.hints[0]).event_time(at, case.left.max_delay());
                let late = late.map((id, is_timely) = |id| (id, false));
                timely.map((id, is_timely) = |id| (id, true)).merge(late).sink(out);
            }
        },
        |case| {
            let timely = model::ids(&case.left.timely());
            case.left.rows().iter().map(|row| (row.id, timely.contains(&row.id))).collect()
        },
    );
}

#[test]
fn batches_that_the_runtime_cuts_give_the_same_windows_and_late_rows() {
    for case in seeds(SEEDS).map(|seed| Case::new(seed, Keys::Shared)) {
        let mut counts = Vec::new();
        let report = trident! {
            spout events(Event { at, .. }) = partitions(case.left.partitions.iter().map(|it| iter(it.concat())));
            let (timely, _) = events.event_time(at, case.left.max_delay());
            timely.sliding_window(ms(case.size), ms(case.slide)).aggregate(count = Count()).sink(&mut counts);
        }
        .parallelism(case.hints[0])
        .succeeds();
        let timely = case.left.timely();
        let expected = model::sliding(&case, &timely).into_iter();
        let expected = expected.map(|((start, end), rows)| (rows.len() as u64, Millis(start), Millis(end)));
        assert_eq!(counts, Vec::from_iter(expected), "seed {}", case.seed);
        assert_eq!(report.late as usize, case.left.rows().len() - timely.len(), "seed {}", case.seed);
    }
}
