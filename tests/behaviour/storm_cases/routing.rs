//! Repartitions and hints.

use trident::prelude::*;

use super::{batches, integers, modulo, temperatures};
use crate::support::{Finish, Recorder};

#[test]
fn global_after_shuffles_gives_task_0_every_row_once() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = integers();
        numbers
            .shuffle().filter(|| true).parallelism_hint(3)
            .local_or_shuffle().filter(|| true).parallelism_hint(2)
            .global().with(task = |#[context] ctx| ctx.partition()).parallelism_hint(3)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(5,0) (-2,0) (0,0) (7,0) | (-4,0)");
}

/// Storm has another hash, and so other task numbers.
#[test]
fn equal_cities_share_a_task() {
    let mut rows = Vec::new();
    trident! {
        spout readings(city: String, t: i32) = temperatures();
        readings
            .partition_by(city).project(city).parallelism_hint(3)
            .with(task = |#[context] ctx| ctx.partition())
            .sink(&mut rows);
    }
    .succeeds();
    rows.sort();
    assert_eq!(Vec::from_iter(rows.iter().map(|(city, _)| city)), ["Köln", "Köln", "Oslo", "Oslo", "東京"]);
    assert_eq!((rows[0].1, rows[2].1), (rows[1].1, rows[3].1));
}

#[test]
fn batch_global_takes_turns_from_task_1() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = FixedBatch::new(1, 1..=5);
        numbers
            .batch_global()
            .map(task = |#[context] ctx| ctx.partition())
            .parallelism_hint(3)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("1 | 2 | 0 | 1 | 2");
}

/// Storm ignores a hint directly after a repartition, and gives 4 | 1 for the second.
#[test]
fn broadcast_multiplies_rows_wherever_the_hint_stands() {
    let (mut after, mut before) = (Recorder::new(), Recorder::new());
    trident! {
        spout numbers(n: i32) = integers();
        numbers.broadcast().filter(|| true).parallelism_hint(3).aggregate(count = Count()).sink(&mut after);
        numbers.broadcast().parallelism_hint(3).filter(|| true).aggregate(count = Count()).sink(&mut before);
    }
    .succeeds();
    after.assert_in_order("12 | 3");
    before.assert_in_order("12 | 3");
}

#[test]
fn a_custom_partition_picks_any_number_of_tasks() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = integers();
        numbers
            .partition(|n| match n {
                ..0 => vec![0, 2],
                0 => vec![],
                1.. => vec![1],
            })
            .with(task = |#[context] ctx| ctx.partition())
            .parallelism_hint(3)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(-2,0) (-2,2) (5,1) (7,1) | (-4,0) (-4,2)");
}

#[test]
fn partition_aggregate_gives_a_row_for_each_task_even_an_idle_one() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = integers();
        numbers
            .partition(|n, #[context] ctx| modulo(n, ctx))
            .partition_aggregate(sum = Sum(n))
            .parallelism_hint(3)
            .with(task = |#[context] ctx| ctx.partition())
            .sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(0,0) (5,1) (5,2) | (0,0) (0,1) (-4,2)");
}

#[test]
fn partition_aggregate_after_group_by_does_not_repartition() {
    let mut out = Recorder::new();
    trident! {
        spout rows(n: i32, k: String) = batches(&[&[(0, "a"), (1, "a"), (2, "a"), (3, "b"), (5, "b")]]);
        rows.partition(|n, #[context] ctx| modulo(n, ctx))
            .group_by(k)
            .partition_aggregate(count = Count())
            .parallelism_hint(2)
            .with(task = |#[context] ctx| ctx.partition())
            .sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(a,2,0) (a,1,1) (b,2,1)");
}
