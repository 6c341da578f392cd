//! Windows of a number of rows.

use trident::prelude::*;

use super::modulo;
use crate::support::{Finish, Recorder};

/// Storm never fires the remainder.
#[test]
fn a_tumbling_window_spans_batches() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = FixedBatch::new(2, 1..=8);
        numbers.tumbling_window(Rows(3)).aggregate(list = Collect(n)).project(list).sink(&mut out);
    }
    .succeeds();
    let batches = out.into_batches();
    assert_eq!(batches[..3], [vec![], vec![vec![1, 2, 3]], vec![vec![4, 5, 6]]]);
    assert_eq!(batches[3..].concat(), [[7, 8]]);
}

/// Storm never fires the remainder.
#[test]
fn a_sliding_window_starts_short() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = FixedBatch::new(3, 1..=9);
        numbers.sliding_window(Rows(5), Rows(2)).aggregate(list = Collect(n)).project(list).sink(&mut out);
    }
    .succeeds();
    let batches = out.into_batches();
    assert_eq!(batches[..2], [vec![vec![1, 2]], vec![vec![1, 2, 3, 4], vec![2, 3, 4, 5, 6]]]);
    assert_eq!(batches[2][0], [4, 5, 6, 7, 8]);
    assert_eq!(batches[2..].concat(), [[4, 5, 6, 7, 8], [5, 6, 7, 8, 9]]);
}

/// In Storm each task has its own windows. Grouping gives those.
#[test]
fn a_window_belongs_to_the_stream_or_a_key_and_never_to_a_task() {
    let (mut whole, mut per_key) = (Vec::new(), Recorder::new());
    trident! {
        spout numbers(n: i32) = FixedBatch::new(4, 1..=8);
        numbers
            .partition(|n, #[context] context| modulo(n, context))
            .parallelism_hint(2)
            .tumbling_window(Rows(2))
            .aggregate(list = Collect(n))
            .parallelism_hint(2)
            .sink(&mut whole);
        numbers
            .with(parity = |n| n % 2)
            .group_by(parity)
            .tumbling_window(Rows(2))
            .aggregate(list = Collect(n))
            .parallelism_hint(2)
            .project(list)
            .sink(&mut per_key);
    }
    .succeeds();
    let shapes = Vec::from_iter(whole.iter().map(|(list, start, end)| (list.len(), *start, *end)));
    assert_eq!(shapes, [(2, 0, 2), (2, 2, 4), (2, 4, 6), (2, 6, 8)]);
    let mut all = Vec::from_iter(whole.into_iter().flat_map(|(list, ..)| list));
    all.sort();
    assert_eq!(all, [1, 2, 3, 4, 5, 6, 7, 8]);
    per_key.assert_any_order("[2,4] [1,3] | [6,8] [5,7]");
}
