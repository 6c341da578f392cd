//! Wide rows and long chains build with rustc's default limits.

use trident::prelude::*;

#[test]
fn forty_fields_cross_an_edge() {
    macro_rules! all_fields {
        ($($field:ident)*) => {{
            let mut numbers = 1..;
            let row = ($({ let $field: u32 = numbers.next().unwrap(); $field },)*);
            let mut rows = Vec::new();
            trident! {
                spout wide($($field: u32),*) = FixedBatch::new(9, [row, row]);
                wide.shuffle().distinct().project($($field),*).global().map(all = |$($field),*| vec![$($field),*]).sink(&mut rows);
            }
            .run()
            .unwrap();
            rows
        }};
    }
    let rows = all_fields!(
        a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9
        c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8 d9
    );
    assert_eq!(rows, [Vec::from_iter(1..=40)]);
}

/// Runs the number 0 through the operations: ten times as often for each `x`, and twice over.
macro_rules! repeated {
    ([x $($more:tt)*] $($op:tt)*) => {
        repeated!([$($more)*] $($op)* $($op)* $($op)* $($op)* $($op)* $($op)* $($op)* $($op)* $($op)* $($op)*)
    };
    ([] $($op:tt)*) => {{
        let mut rows = Vec::new();
        trident! {
            spout numbers(n: u32) = iter([0]);
            numbers $($op)* $($op)* .sink(&mut rows);
        }
        .run()
        .unwrap();
        rows
    }};
}

#[test]
fn two_hundred_operations_in_one_stage() {
    assert_eq!(repeated!([x x] .with(n = |n| n + 1)), [200]);
}

#[test]
fn two_hundred_operations_in_forty_stages() {
    let rows = repeated!(
        [x].with(n = |n| n + 1)
            .filter(|n| n > 0)
            .each(n = |n| [n + 1])
            .map(n = |n| n + 1)
            .shuffle()
            .with(n = |n| n + 1)
            .filter(|n| n > 0)
            .each(n = |n| [n + 1])
            .map(n = |n| n + 1)
            .partition_by(n)
    );
    assert_eq!(rows, [120]);
}
