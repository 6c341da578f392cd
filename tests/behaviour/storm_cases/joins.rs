//! Joins within a batch.

use trident::prelude::*;

use super::{Fixed, batches};
use crate::support::{Finish, Recorder};

fn lefts() -> Fixed<(u32, &'static str)> {
    batches(&[&[(1, "a"), (1, "b"), (2, "c")], &[(3, "d")]])
}

fn rights() -> Fixed<(u32, &'static str)> {
    batches(&[&[(1, "x"), (1, "y"), (3, "z")], &[(2, "w")]])
}

#[test]
fn a_join_pairs_rows_of_the_same_batch_only() {
    let mut out = Recorder::new();
    trident! {
        spout a(k: u32, l: String) = lefts();
        spout b(k: u32, r: String) = rights();
        a.join(b, k).parallelism_hint(2).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(1,a,x) (1,a,y) (1,b,x) (1,b,y) | -");
}

#[test]
fn a_left_join_keeps_left_rows_without_a_partner() {
    let mut out = Recorder::new();
    trident! {
        spout a(k: u32, l: String) = lefts();
        spout b(k: u32, r: String) = rights();
        a.left_join(b, k).parallelism_hint(2).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(1,a,Some(x)) (1,a,Some(y)) (1,b,Some(x)) (1,b,Some(y)) (2,c,None) | (3,d,None)");
}

#[test]
fn an_outer_join_takes_the_key_from_the_side_that_is_there() {
    let mut out = Recorder::new();
    trident! {
        spout a(k: u32, l: String) = lefts();
        spout b(k: u32, r: String) = rights();
        a.outer_join(b, k).parallelism_hint(2).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order(
        "(1,Some(a),Some(x)) (1,Some(a),Some(y)) (1,Some(b),Some(x)) (1,Some(b),Some(y))
         (2,Some(c),None) (3,None,Some(z)) | (3,Some(d),None) (2,None,Some(w))",
    );
}

/// Storm pairs null with null.
#[test]
fn none_joins_nothing() {
    let mut out = Recorder::new();
    trident! {
        spout a(k: Option<u32>, l: String) = batches(&[&[(None, "a"), (Some(1), "b")]]);
        spout b(k: Option<u32>, r: String) = batches(&[&[(None, "x"), (Some(1), "y")]]);
        a.join(b, k).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(Some(1),b,y)");
}
