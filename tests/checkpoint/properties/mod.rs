//! Each stateful operation is stopped, crashed and restarted at random, with other hints each time. What it gives
//! must equal what a model in plain Rust gives for the whole input at once.

mod clock;
mod joins;
mod states;
mod windows;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::UNIX_EPOCH;

use fastrand::Rng;
use trident::prelude::*;

use crate::support::{Blocks, Memory, assert_says, deadline};

/// A key, a time in milliseconds, and a value that no other row has.
type Row = (String, i64, u32);

const MAX_DELAY: i64 = 12;

/// Long keys fill the logs quickly, so that snapshots are written too. Each is in use for a while only.
fn key(random: &mut Rng, age: usize) -> String {
    let number = age / 40 + random.usize(..5);
    number.to_string().repeat([1, 600, 900][number % 3])
}

/// Time moves on unevenly, and rows are out of order by up to `disorder`. Some batches are empty.
fn input(random: &mut Rng, disorder: i64) -> Vec<Vec<Row>> {
    let mut values = Vec::from_iter(0..6000);
    random.shuffle(&mut values);
    let mut now = 100;
    let mut batch = |age| {
        let steady = random.bool();
        let len = [random.usize(..8), 40][usize::from(random.u8(..12) == 0)];
        now += [0, 1, 3, 5, 40][random.usize(..5)];
        let row = |_| {
            (key(random, age), now - if steady { 0 } else { random.i64(0..=disorder) }, values.pop().unwrap())
        };
        Vec::from_iter((0..len).map(row))
    };
    (0..150).map(&mut batch).collect()
}

fn by_key<'r, T>(rows: impl IntoIterator<Item = (&'r str, T)>) -> BTreeMap<String, Vec<T>> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|(key, row)| keys.entry(key.to_owned()).or_default().push(row));
    keys
}

/// Unlike `assert_eq`, it does not print thousands of long keys.
#[track_caller]
fn assert_same<T: PartialEq + Debug>(actual: &[T], expected: &[T], case: &str) {
    assert!(!expected.is_empty(), "{case}: the model expects nothing");
    if let Some(at) = (0..actual.len().max(expected.len())).find(|&at| actual.get(at) != expected.get(at)) {
        panic!("{case}: item {at} is {:?}, and should be {:?}", actual.get(at), expected.get(at));
    }
}

/// Runs the pipeline on more and more of the input, with runs that lose their store in between, and then to the
/// end. The first `logs` logs must have been read back both with and without a snapshot.
fn restart_at_random(
    random: &mut Rng,
    input: &[Vec<Row>],
    logs: u64,
    mut pipeline: impl FnMut(Memory, Blocks<Row>) -> Topology<'static>,
) {
    let (_deadline, store, clock) = (deadline(), Memory::default(), ManualClock::new(UNIX_EPOCH));
    let mut start = |random: &mut Rng, store, batches: usize| {
        let topology = pipeline(store, Blocks::new(&input[..batches], random.bool()));
        topology.parallelism(random.usize(1..=4)).max_pending(random.usize(1..=4)).clock(&clock)
    };
    let mut batches = 0;
    while batches < input.len() {
        batches = input.len().min(batches + random.usize(1..=if batches == 0 { 3 } else { 16 }));
        if batches > 3 && random.bool() {
            let doomed = store.full_after(random.usize(1..5));
            let _ = start(random, doomed, batches)
                .run_available()
                .inspect_err(|it| assert_says(it, &[Memory::FULL]));
        } else {
            start(random, store.clone(), batches).run_available().unwrap();
        }
    }
    start(random, store.clone(), batches).run_available().unwrap();
    let clears = store.disk().clears.clone();
    assert!((1..=logs).all(|log| clears.contains_key(&log)), "a log has had no snapshot: {clears:?}");
    // The second run to the end must add nothing.
    for _ in 0..2 {
        start(random, store.clone(), batches).run().unwrap();
    }
}
