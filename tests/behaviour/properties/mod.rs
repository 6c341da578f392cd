//! Pipelines on random rows, batch sizes and hints, against plain iterator code.
//! Seeds are fixed, and a failure prints its own.

mod aggregates;
mod large;
mod rows;
mod states;

use std::collections::BTreeMap;
use std::fmt::Debug;

use trident::prelude::*;

use crate::support::{Finish, Recorder, seeds};

const SEEDS: u64 = 24;

/// `id` counts up from 0.
#[derive(Clone, Debug)]
struct Row {
    id: u32,
    key: String,
    tag: Option<u8>,
    n: i64,
}

struct Case {
    seed: u64,
    rows: Vec<Row>,
    batch_size: usize,
    hints: [usize; 3],
    max_pending: usize,
}

/// Keys lie on both sides of 15 bytes, the most that is packed, and some differ only at the very end.
const STEMS: [&str; 8] = [
    "",
    "a",
    "\0",
    "é",
    "東京",
    "fourteen bytes",
    "fifteen bytes..",
    "a rather löng key, of több than 32 bytes",
];

impl Case {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let len = [0, 1, 9, 60, 300, 2500][seed as usize % 6];
        let variety = random.usize(1..12);
        let rows = (0..len).map(|id| Row {
            id,
            key: STEMS[random.usize(..STEMS.len())].to_owned() + &"x".repeat(random.usize(..variety)),
            tag: Some(random.u8(..5)).filter(|&tag| tag > 0),
            n: random.i64(-20..20),
        });
        Self {
            seed,
            rows: rows.collect(),
            batch_size: random.usize(1 + len as usize / 40..=2 + len as usize / 2),
            hints: [(); 3].map(|()| random.usize(1..=7)),
            max_pending: random.usize(1..=6),
        }
    }

    fn all() -> impl Iterator<Item = Self> {
        seeds(SEEDS).map(Self::new)
    }

    fn batches(&self) -> FixedBatch<std::slice::Chunks<'_, Row>> {
        FixedBatch::of(self.rows.chunks(self.batch_size))
    }

    /// The rows through a channel that is already full.
    fn channel(&self) -> crossbeam_channel::Receiver<Row> {
        let (sender, receiver) = crossbeam_channel::unbounded();
        self.rows.iter().for_each(|row| sender.send(row.clone()).unwrap());
        receiver
    }

    fn run<T>(
        &self,
        pipeline: &impl for<'a> Fn(&'a Self, &'a mut Recorder<T>) -> Topology<'a>,
    ) -> Vec<Vec<T>> {
        let mut out = Recorder::new();
        let report = pipeline(self, &mut out).max_pending(self.max_pending).succeeds();
        let mut batches = out.into_batches();
        batches.resize_with(batches.len().max(report.batches as usize), Vec::new);
        batches
    }

    #[track_caller]
    fn assert_same<T: PartialEq + Debug>(&self, actual: &[T], expected: &[T]) {
        let Self { seed, batch_size, hints, .. } = self;
        let at = actual.iter().zip(expected).take_while(|(a, b)| a == b).count();
        assert_eq!(
            actual.get(at),
            expected.get(at),
            "at {at}; seed {seed}, batches of {batch_size}, hints {hints:?}"
        );
    }
}

/// The order that is promised, as a function that removes the rest of it.
type Order<T> = fn(&mut [T]);

fn exact<T>(_: &mut [T]) {}

fn any_order<T: Ord>(rows: &mut [T]) {
    rows.sort();
}

fn per_key<K: Ord, V>(rows: &mut [(K, V)]) {
    rows.sort_by(|a, b| a.0.cmp(&b.0));
}

/// Each batch must come out as `model` says of it alone, and a second run must repeat the first exactly.
#[track_caller]
fn check_batches<T: PartialEq + Debug>(
    order: Order<T>,
    pipeline: impl for<'a> Fn(&'a Case, &'a mut Recorder<T>) -> Topology<'a>,
    model: impl Fn(&[Row]) -> Vec<T>,
) {
    for case in Case::all() {
        let mut actual = case.run(&pipeline);
        case.assert_same(&case.run(&pipeline), &actual);
        let mut expected: Vec<_> = case.rows.chunks(case.batch_size).map(&model).collect();
        actual.iter_mut().chain(&mut expected).for_each(|batch| order(batch));
        case.assert_same(&actual, &expected);
    }
}

/// The whole output must be as `model` says of the whole input, wherever the batches were cut.
#[track_caller]
fn check_stream<T: PartialEq + Debug>(
    order: Order<T>,
    pipeline: impl for<'a> Fn(&'a Case, &'a mut Recorder<T>) -> Topology<'a>,
    model: impl Fn(&[Row]) -> Vec<T>,
) {
    for case in Case::all() {
        let mut actual: Vec<T> = case.run(&pipeline).into_iter().flatten().collect();
        let mut expected = model(&case.rows);
        order(&mut actual);
        order(&mut expected);
        case.assert_same(&actual, &expected);
    }
}

/// What `summary` makes of the rows of each key.
fn grouped<K: Ord, V>(rows: &[Row], key: impl Fn(&Row) -> K, summary: impl Fn(&[&Row]) -> V) -> Vec<(K, V)> {
    let mut groups = BTreeMap::<K, Vec<&Row>>::new();
    rows.iter().for_each(|row| groups.entry(key(row)).or_default().push(row));
    groups.into_iter().map(|(key, rows)| (key, summary(&rows))).collect()
}

fn ids(rows: &[&Row]) -> Vec<u32> {
    rows.iter().map(|row| row.id).collect()
}

fn sum(rows: &[&Row]) -> i64 {
    rows.iter().map(|row| row.n).sum()
}

/// A step of a fold whose result depends on the order.
fn mix(digest: u32, id: u32) -> u32 {
    digest.wrapping_mul(31).wrapping_add(id + 1)
}

fn digest(rows: &[&Row]) -> u32 {
    ids(rows).into_iter().fold(0, mix)
}
