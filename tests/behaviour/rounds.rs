//! A batch that comes in several blocks is still one batch to sinks, states and failures.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use trident::prelude::*;
use trident::source::{IntoSpout, Read, Reading, Source};

use crate::support::{Blocks, Finish};

/// The numbers below `rows`, five to a block, and so 40 to a batch.
fn numbers(rows: u64) -> Blocks<u64> {
    let all = Vec::from_iter(0..rows);
    Blocks::new(&Vec::from_iter(all.chunks(5).map(<[u64]>::to_vec)), false)
}

/// Keeps each `write` apart.
struct Writes<'a>(&'a mut Vec<(u64, Vec<u64>)>);

impl Sink<u64> for Writes<'_> {
    fn write(&mut self, rows: &mut Vec<u64>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(self.0.push((context.batch(), rows.clone())))
    }
}

#[test]
fn a_sink_gets_each_batch_once_and_in_order_and_a_state_shows_those_before() {
    let (total, mut writes, mut seen) = (State::new("total"), Vec::new(), BTreeMap::new());
    let report = trident! {
        spout numbers(n: u64) = numbers(95);
        numbers.shuffle().sink(Writes(&mut writes));
        numbers.persistent_aggregate(&total, rows = Count());
        numbers.for_each(|#[context] ctx| _ = seen.insert(ctx.batch(), total.get(())));
    }
    .parallelism(3)
    .succeeds();
    let expected = [(1, 0..40), (2, 40..80), (3, 80..95)].map(|(batch, rows)| (batch, Vec::from_iter(rows)));
    assert_eq!((report.batches, writes), (3, expected.into()));
    assert_eq!(seen, [(1, None), (2, Some(40)), (3, Some(80))].into());
}

#[test]
fn a_state_emits_each_key_once_for_each_batch() {
    let (sums, mut updates) = (State::new("sums"), Vec::new());
    trident! {
        spout numbers(n: u64) = numbers(60);
        numbers.with(odd = |n| n % 2).group_by(odd).persistent_aggregate(&sums, rows = Count()).sink(&mut updates);
    }
    .succeeds();
    assert_eq!(updates, [(0, 20), (1, 20), (0, 30), (1, 30)]);
}

#[test]
fn a_failure_in_a_later_block_takes_its_whole_batch_with_it() {
    let (total, slots, mut rows) = (State::new("total"), State::new("slots"), Vec::new());
    let error = trident! {
        spout numbers(n: u64) = numbers(200);
        numbers.persistent_aggregate(&total, rows = Count());
        numbers.group_by(n).scan(&slots, same = |slot, n| Some(*slot.insert(n))).peek(|n| assert_ne!(n, 65));
        numbers.sink(&mut rows);
    }
    .parallelism(2)
    .fails();
    assert_eq!((error.batch(), total.get(()), slots.len()), (Some(2), Some(40), 40));
    assert_eq!(rows, Vec::from_iter(0..40));
}

/// Fails where its blocks end.
struct CutShort(Blocks<u64>);

impl Source for CutShort {
    type Row = u64;
    type Block = Vec<u64>;

    fn read(&mut self, block: &mut Vec<u64>, reading: &Reading<'_, u64>) -> Result<Read, BoxError> {
        Some(self.0.read(block, reading)?).filter(|&read| read != Read::End).ok_or("cut short".into())
    }
}

impl<Schema> IntoSpout<Schema> for CutShort {
    type Row = u64;
    type Emits = Records;
    type Source = Self;

    fn into_sources(self) -> Vec<Self> {
        vec![self]
    }
}

#[test]
fn what_a_spout_gave_before_it_failed_is_committed() {
    let (total, mut rows) = (State::new("total"), Vec::new());
    let error = trident! {
        spout numbers(n: u64) = CutShort(numbers(60));
        numbers.persistent_aggregate(&total, rows = Count());
        numbers.sink(&mut rows);
    }
    .parallelism(2)
    .fails();
    assert_eq!((error.batch(), total.get(()), rows), (Some(3), Some(60), Vec::from_iter(0..60)));
}

#[test]
fn batches_grow_with_the_keys_in_the_same_way_in_every_run() {
    let [first, second] = [(); 2].map(|()| {
        let (counts, mut writes) = (State::new("counts"), Vec::new());
        trident! {
            spout numbers(n: u64) = numbers(20_000);
            numbers.group_by(n).persistent_aggregate(&counts, rows = Count());
            numbers.sink(Writes(&mut writes));
        }
        .parallelism(2)
        .succeeds();
        assert_eq!(counts.len(), 20_000);
        Vec::from_iter(writes.iter().map(|(_, rows)| rows.len()))
    });
    assert_eq!(first, second);
    assert_eq!((first.first(), first.iter().max()), (Some(&40), Some(&640)));
}

#[test]
fn a_lookup_finds_all_that_a_state_has_made_of_its_table() {
    let (counts, mut found) = (State::new("counts"), Vec::new());
    trident! {
        spout table(n: u64) = numbers(20);
        spout stream(n: u64) = numbers(100);
        let counted = table.map(key = |n| n % 2).group_by(key).persistent_aggregate(&counts, rows = Count());
        stream.map(key = |n| n % 2).lookup(counted, key).project(rows).sink(&mut found);
    }
    .succeeds();
    assert_eq!(found, [Some(10); 100]);
}

#[test]
fn a_spout_goes_in_step_with_two_that_are_read_in_turns() {
    let mut seen = BTreeMap::<_, [u32; 2]>::new();
    trident! {
        spout a(n: u64) = numbers(400);
        spout b(n: u64) = numbers(400);
        spout other(n: u64) = numbers(800);
        let (a, _) = a.with(at = |n| Millis(n as i64)).event_time(at, Duration::ZERO);
        let (b, _) = b.with(at = |n| Millis(n as i64)).event_time(at, Duration::ZERO);
        let timed = a.merge(b).map(side = || 0_usize);
        let other = other.map(side = || 1_usize);
        timed.merge(other).for_each(|side, #[context] ctx| seen.entry(ctx.batch()).or_default()[side] += 1);
    }
    .parallelism(2)
    .succeeds();
    // Where one of the two ends, the other spout has a round to itself.
    assert!(seen.values().take(19).all(|&rows| rows == [40, 40]), "{seen:?}");
}

/// A full block of the sparse one, 16,384 rows, spans 163,840 ms, and starts at most a dense block behind.
#[test]
fn the_blocks_of_a_sparse_spout_shrink_beside_a_dense_one() {
    let (dense, sparse) = (Vec::from_iter(0..1_500_000_i64), Vec::from_iter((0..1_500_000_i64).step_by(10)));
    for delay in [Duration::ZERO, Duration::from_hours(1)] {
        let (newest, lead) = (AtomicI64::new(0), AtomicI64::new(0));
        trident! {
            spout dense(ms: i64) = &dense;
            spout sparse(ms: i64) = &sparse;
            let dense = dense.peek(|ms| newest.store(ms, Relaxed));
            let sparse = sparse.peek(|ms| lead.fetch_max(ms - newest.load(Relaxed), Relaxed));
            let (dense, _) = dense.with(at = |ms| Millis(ms)).event_time(at, Duration::ZERO);
            let (sparse, _) = sparse.with(at = |ms| Millis(ms)).event_time(at, delay);
            dense.merge(sparse).peek(|| ());
        }
        .succeeds();
        assert!((1..163_840 - 16_384).contains(&lead.load(Relaxed)), "{lead:?} with a delay of {delay:?}");
    }
}

/// The workers read a quick spout themselves, so one that then blocks must not keep its batches from them.
#[test]
fn a_spout_may_wait_for_the_results_of_its_own_batches() {
    let (sender, results) = crossbeam_channel::unbounded();
    let mut given = 0;
    let batches = std::iter::from_fn(|| {
        if given % 50 == 49 {
            results.iter().find(|&n| n == given);
        }
        given += 1;
        (given <= 200).then_some([given])
    });
    let report = trident! {
        spout numbers(n: u32) = FixedBatch::of(batches);
        numbers.shuffle().sink(sender);
    }
    .succeeds();
    assert_eq!(report.rows, 200);
}
