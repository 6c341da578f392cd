//! `min_by`, `max_by`, `sort_by` and `take`.

use trident::prelude::*;

use super::{Fixed, batches, integers, modulo};
use crate::support::{Finish, Recorder};

fn scores() -> Fixed<(&'static str, i32)> {
    batches(&[&[("ann", 2), ("bo", 9), ("émile", 2), ("Zed", 9), ("cy", 2)], &[("di", -1)]])
}

#[test]
fn of_tied_extremes_the_last_wins() {
    let (mut lowest, mut highest) = (Recorder::new(), Recorder::new());
    trident! {
        spout scores(name: String, score: i32) = scores();
        scores.min_by(score).sink(&mut lowest);
        scores.max_by(score).sink(&mut highest);
    }
    .succeeds();
    lowest.assert_in_order("(cy,2) | (di,-1)");
    highest.assert_in_order("(Zed,9) | (di,-1)");
}

/// Storm gives one row for each task: 8 and 3.
#[test]
fn a_hint_does_not_change_max_by() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = batches(&[&[3, 8, -5, 6]]);
        numbers
            .partition(|n, #[context] ctx| modulo(n, ctx)).parallelism_hint(2)
            .max_by(n).parallelism_hint(2)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("8");
}

/// Storm dies.
#[test]
fn an_empty_batch_has_no_largest_row() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = integers();
        numbers.filter(|n| n > 5).max_by(n).sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("7 | -");
}

/// Storm's `FirstN` is not stable: the third is (ann,2) (cy,2) (émile,2) (Zed,9) there.
#[test]
fn sort_by_and_take_are_first_n() {
    let (mut by_name, mut unsorted, mut by_score) = (Recorder::new(), Recorder::new(), Recorder::new());
    trident! {
        spout scores(name: String, score: i32) = scores();
        scores.sort_by(desc(name)).take(3).sink(&mut by_name);
        scores.take(2).sink(&mut unsorted);
        scores.sort_by(score).take(4).sink(&mut by_score);
    }
    .succeeds();
    by_name.assert_in_order("(émile,2) (cy,2) (bo,9) | (di,-1)");
    unsorted.assert_in_order("(ann,2) (bo,9) | (di,-1)");
    by_score.assert_in_order("(ann,2) (émile,2) (cy,2) (bo,9) | (di,-1)");
}
