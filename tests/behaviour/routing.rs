//! Which task gets a row. The hash must never change, since stored state depends on it; its vectors were
//! computed by a separate implementation.

use trident::prelude::*;

use crate::support::{Finish, Recorder};

const TASKS: [usize; 4] = [2, 3, 7, 1024];

/// Asserts each key's task, for each number of `TASKS`.
macro_rules! assert_owners {
    ($type:ty, $vectors:expr) => {
        for (column, tasks) in TASKS.into_iter().enumerate() {
            let (keys, expected): (Vec<_>, Vec<_>) =
                $vectors.into_iter().map(|(key, owners)| (key, owners[column])).unzip();
            let mut owners = vec![usize::MAX; keys.len()];
            trident! {
                spout keys(index: usize, key: $type) = iter(keys.into_iter().enumerate());
                keys.partition_by(key)
                    .with(task = |#[context] ctx| ctx.partition())
                    .parallelism_hint(tasks)
                    .for_each(|index, task| owners[index] = task);
            }
            .succeeds();
            assert_eq!(owners, expected, "of {tasks} tasks");
        }
    };
}

#[test]
fn integers_of_any_width_have_fixed_owners() {
    assert_owners!(
        i64,
        [
            (0, [0, 1, 3, 504]),
            (1, [1, 2, 5, 801]),
            (2, [1, 2, 5, 831]),
            (42, [1, 2, 5, 810]),
            (-1, [0, 1, 3, 508]),
            (i64::MAX, [0, 0, 0, 91]),
        ]
    );
    assert_owners!(i8, [(42i8, [1, 2, 5, 810]), (-1, [0, 1, 3, 508])]);
}

#[test]
fn text_of_any_length_has_a_fixed_owner() {
    assert_owners!(
        String,
        [
            ("", [0, 0, 1, 163]),
            ("a", [1, 2, 6, 923]),
            ("the", [0, 1, 2, 341]),
            ("Köln", [0, 0, 0, 82]),
            ("東京", [1, 2, 4, 699]),
            ("eight by", [1, 2, 6, 965]),
            ("fifteen bytes..", [1, 2, 6, 964]),
            ("sixteen bytes...", [0, 0, 1, 267]),
            ("a key that is longer than two blocks", [1, 1, 3, 539]),
        ]
    );
}

#[test]
fn some_key_has_the_owner_of_the_key() {
    assert_owners!(Option<String>, [(Some("the"), [0, 1, 2, 341]), (None, [0, 1, 3, 508])]);
}

#[test]
fn a_key_of_two_fields_has_a_fixed_owner() {
    let mut out = Recorder::new();
    trident! {
        spout keys(text: String, n: u32) = FixedBatch::new(1, [("a", 1), ("the", 42)]);
        keys.partition_by(text, n)
            .map(task = |#[context] ctx| ctx.partition())
            .parallelism_hint(1024)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("386 | 250");
}

#[test]
fn shuffle_gives_equal_slices_and_rotates_the_first_task() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: u32) = FixedBatch::new(6, 0..18);
        numbers
            .parallelism_hint(4)
            .shuffle().map(task = |#[context] ctx| ctx.partition()).parallelism_hint(3)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("0 0 1 1 2 2 | 1 1 2 2 0 0 | 2 2 0 0 1 1");
}

#[test]
fn the_largest_hint_wins_and_parallelism_fills_in_for_none() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: u32) = FixedBatch::new(1, [1]);
        numbers
            .parallelism_hint(2)
            .map(hinted = |#[context] ctx| ctx.partitions())
            .parallelism_hint(4)
            .parallelism_hint(3)
            .shuffle().with(unhinted = |#[context] ctx| ctx.partitions())
            .sink(&mut out);
    }
    .parallelism(5)
    .succeeds();
    out.assert_in_order("(4,5)");
}
