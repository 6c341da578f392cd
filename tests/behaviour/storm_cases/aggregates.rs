//! Aggregators: empty batches, several side by side, missing values and widths.

use trident::prelude::*;

use super::{Fixed, batches, integers, temperatures};
use crate::support::{Finish, Recorder};

fn with_empty_batch() -> Fixed<i32> {
    batches(&[&[4, -9], &[], &[4]])
}

struct FromHundred;

impl Reducer<i32> for FromHundred {
    type Value = i32;

    fn init(&self) -> i32 {
        100
    }
    fn reduce(&self, sum: i32, n: i32) -> i32 {
        sum + n
    }
}

struct Product;

impl Combiner<i32> for Product {
    type Value = i32;

    fn zero(&self) -> i32 {
        1
    }
    fn init(&self, n: i32) -> i32 {
        n
    }
    fn combine(&self, a: i32, b: i32) -> i32 {
        a * b
    }
}

/// Emits what its function makes of all the rows.
struct AtEnd<F>(F);

impl<T, F: Fn(Vec<i32>) -> Vec<T> + Send + Sync> Aggregator<i32> for AtEnd<F> {
    type State = Vec<i32>;
    type Output = T;

    fn init(&self) -> Vec<i32> {
        Vec::new()
    }
    fn aggregate(&self, rows: &mut Vec<i32>, n: i32) -> Result<(), BoxError> {
        rows.push(n);
        Ok(())
    }
    fn complete(&self, rows: Vec<i32>, out: &mut Emitter<T>) -> Result<(), BoxError> {
        out.extend(self.0(rows));
        Ok(())
    }
}

const HIGHEST: i32 = -1;
const LOWEST: i32 = 1;

fn best(sign: i32, count: usize) -> impl Aggregator<i32, State = Vec<i32>, Output = i32> {
    AtEnd(move |mut rows: Vec<i32>| {
        rows.sort_by_key(|n| sign * n);
        rows.truncate(count);
        rows
    })
}

#[test]
fn an_empty_batch_has_a_result_unless_it_is_grouped() {
    let (mut chained, mut reduced, mut listed) = (Recorder::new(), Recorder::new(), Recorder::new());
    let (mut grouped, mut per_task) = (Recorder::new(), Recorder::new());
    let list = AtEnd(|rows: Vec<i32>| vec![rows]);
    trident! {
        spout numbers(n: i32) = with_empty_batch();
        numbers.aggregate(count = Count(), sum = Sum(n)).parallelism_hint(2).sink(&mut chained);
        numbers.aggregate(sum = FromHundred(n)).sink(&mut reduced);
        numbers.aggregate(all = list(n)).sink(&mut listed);
        numbers.group_by(n).aggregate(count = Count()).sink(&mut grouped);
        numbers.global().partition_aggregate(count = Count()).parallelism_hint(2).sink(&mut per_task);
    }
    .succeeds();
    chained.assert_any_order("(2,-5) | (0,0) | (1,4)");
    reduced.assert_any_order("95 | 100 | 104");
    listed.assert_any_order("[4,-9] | [] | [4]");
    grouped.assert_any_order("(4,1) (-9,1) | - | (4,1)");
    per_task.assert_any_order("2 0 | 0 0 | 1 0");
}

/// Storm's combiner repeats its value: 2 | 2 | 3.
#[test]
fn an_empty_batch_touches_no_key_of_a_state() {
    let (count, sum) = (State::new("count"), State::new("sum"));
    let (mut counts, mut sums) = (Recorder::new(), Recorder::new());
    trident! {
        spout numbers(n: i32) = with_empty_batch();
        numbers.persistent_aggregate(&count, count = Count()).sink(&mut counts);
        numbers.persistent_aggregate(&sum, sum = FromHundred(n)).sink(&mut sums);
    }
    .succeeds();
    counts.assert_in_order("2 | - | 3");
    sums.assert_in_order("95 | - | 99");
}

#[test]
fn the_three_kinds_of_aggregator_stand_side_by_side() {
    let mut out = Recorder::new();
    trident! {
        spout readings(city: String, t: i32) = temperatures();
        readings
            .group_by(city)
            .aggregate(
                product = Product(t),
                path = fold(String::new(), |path, t| format!("{path}/{t}")),
                high = best(HIGHEST, 1)(t),
            )
            .parallelism_hint(2)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(Oslo,21,/-3/-7,-3) (Köln,4,/4,4) | (東京,12,/12,12) (Köln,-1,/-1,-1)");
}

#[test]
fn the_fields_of_a_key_do_not_run_together() {
    let mut out = Recorder::new();
    let first = [("x", "yz", 1), ("xy", "z", 2), ("x", "yz", -4), ("yz", "x", 8)];
    trident! {
        spout rows(a: String, b: String, n: i32) = batches(&[&first, &[("x", "yz", 16)]]);
        rows.group_by(b, a).aggregate(sum = Sum(n)).parallelism_hint(3).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(yz,x,-3) (z,xy,2) (x,yz,8) | (yz,x,16)");
}

#[test]
fn aggregators_multiply_out() {
    let mut out = Recorder::new();
    trident! {
        spout numbers(n: i32) = integers();
        numbers
            .aggregate(high = best(HIGHEST, 2)(n), count = Count(), low = best(LOWEST, 2)(n))
            .sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("(7,4,-2) (7,4,0) (5,4,-2) (5,4,0) | (-4,1,-4)");
}

/// Storm dies.
#[test]
fn an_aggregator_with_no_rows_leaves_none() {
    let mut out = Recorder::new();
    let report = trident! {
        spout numbers(n: i32) = integers();
        numbers.aggregate(count = Count(), high = best(HIGHEST, 0)(n)).sink(&mut out);
    }
    .succeeds();
    assert_eq!(report.batches, 2);
    out.assert_in_order("- | -");
}

#[test]
fn none_is_a_key_and_count_counts_rows() {
    let mut out = Recorder::new();
    let rows = [(None, Some(1)), (Some("a"), None), (None, Some(2)), (Some("a"), Some(3))];
    trident! {
        spout rows(k: Option<String>, v: Option<i32>) = batches(&[&rows]);
        rows.group_by(k).aggregate(count = Count()).parallelism_hint(2).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(None,2) (Some(a),2)");
}

/// Storm dies of the null, and cuts each `float` to a whole number.
#[test]
fn sum_skips_none_and_widens() {
    let (mut optional, mut int, mut double, mut float) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    trident! {
        spout a(n: Option<i32>) = batches(&[&[Some(1), None, Some(2)]]);
        spout b(n: i32) = batches(&[&[i32::MAX, 1]]);
        spout c(n: f64) = batches(&[&[1.5, 2.25]]);
        spout d(n: f32) = batches(&[&[1.5f32, 2.25]]);
        a.aggregate(sum = Sum(n)).sink(&mut optional);
        b.aggregate(sum = Sum(n)).sink(&mut int);
        c.aggregate(sum = Sum(n)).sink(&mut double);
        d.aggregate(sum = Sum(n)).sink(&mut float);
    }
    .succeeds();
    assert_eq!((optional, int), (vec![3], vec![2_147_483_648i64]));
    assert_eq!((double, float), (vec![3.75], vec![3.75f64]));
}

/// Storm wraps.
#[test]
fn a_sum_that_overflows_is_an_error() {
    let mut rows = Vec::new();
    let error = trident! {
        spout numbers(n: i64) = batches(&[&[i64::MAX, 1]]);
        numbers.aggregate(sum = Sum(n)).sink(&mut rows);
    }
    .fails();
    assert_eq!(error.operation().unwrap().kind, "aggregate");
    assert!(error.to_string().contains("does not fit in `i64`"), "{error}");
    assert!(rows.is_empty(), "{rows:?}");
}
