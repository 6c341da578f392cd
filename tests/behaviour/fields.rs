//! How closures see fields, and what they may borrow.

use std::collections::{BTreeSet, HashMap};

use trident::prelude::*;

use crate::support::{Finish, Recorder};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place(String);

#[test]
fn each_kind_of_field_has_its_view_before_and_after_a_repartition() {
    fn show(
        n: u8,
        text: &str,
        list: &[u8],
        note: Option<&str>,
        lists: Option<&[u8]>,
        place: &Place,
    ) -> String {
        format!("{n} {text} {list:?} {note:?} {lists:?} {place:?}")
    }
    let row = (1, "a".to_owned(), vec![2], Some("b".to_owned()), Some(vec![3]), Place("c".into()));
    let (mut shown, mut owned) = (Vec::new(), Vec::new());
    trident! {
        spout rows(
            n: u8, text: String, list: Vec<u8>,
            note: Option<String>, more: Option<Vec<u8>>, place: Place
        ) = iter([row.clone()]);
        rows.with(before = show(n, text, list, note, more, place))
            .shuffle()
            .with(after = |place, more, note, list, text, n| show(n, text, list, note, more, place))
            .project(before, after)
            .sink(&mut shown);
        rows.shuffle().sink(&mut owned);
    }
    .succeeds();
    let expected = r#"1 a [2] Some("b") Some([3]) Place("c")"#;
    assert_eq!((shown, owned), (vec![(expected.to_owned(), expected.to_owned())], vec![row]));
}

#[test]
fn structs_are_taken_apart_in_spouts_and_outputs() {
    struct Trade {
        symbol: String,
        price: u32,
    }
    struct Halves<'a> {
        head: &'a str,
        tail: &'a str,
    }
    let (trades, mut out) = ([Trade { symbol: "AB".into(), price: 3 }], Recorder::new());
    trident! {
        spout trades(Trade { symbol, price }) = &trades;
        trades
            .with(Halves { head, tail } = |symbol| Halves { head: &symbol[..1], tail: &symbol[1..] })
            .shuffle()
            .project(tail, cost = price, head)
            .sink(&mut out);
    }
    .succeeds();
    out.assert_in_order("(B,3,A)");
}

#[test]
fn an_output_may_borrow_from_what_the_closure_captures() {
    let (places, mut rows) = (HashMap::from([(1, Place("Oslo".into()))]), Vec::new());
    trident! {
        spout ids(id: u32) = iter([1, 2]);
        ids.flat_map(place = |id| places.get(&id))
            .with(name = |place| place.0.as_str())
            .shuffle()
            .sink(&mut rows);
    }
    .succeeds();
    assert_eq!(rows, [(places[&1].clone(), "Oslo".to_owned())]);
}

#[test]
fn a_field_that_stays_in_its_stage_need_not_be_send() {
    let mut rows = Vec::new();
    trident! {
        spout numbers(n: u32) = iter([1, 2]);
        numbers
            .with(shared = |n| std::rc::Rc::new(n))
            .map(m = |shared| **shared + 1)
            .shuffle()
            .sink(&mut rows);
    }
    .succeeds();
    assert_eq!(rows, [2, 3]);
}

#[test]
fn names_of_streams_and_fields_hide_no_variable() {
    let (n, numbers, mut rows) = (100, 10, Vec::new());
    trident! {
        spout numbers(n: u32, m: u32) = iter([(1, 2)]);
        numbers.map(sum = |m| m + n + numbers).sink(&mut rows);
    }
    .succeeds();
    assert_eq!(rows, [112]);
}

#[test]
fn lists_and_structs_are_keys() {
    let (by_list, by_place) = (State::new("lists"), State::new("places"));
    trident! {
        spout names(name: String) = iter(["ab", "b", "ab"]);
        let rows = names.map((list, place) = |name| (name.as_bytes(), Place(name.to_owned())));
        rows.group_by(list).persistent_aggregate(&by_list, count = Count());
        rows.group_by(place).persistent_aggregate(&by_place, count = Count());
    }
    .parallelism(3)
    .succeeds();
    assert_eq!(BTreeSet::from_iter(by_list.snapshot()), [(b"ab".to_vec(), 2), (b"b".to_vec(), 1)].into());
    assert_eq!((by_place.len(), by_place.get(Place("ab".into()))), (2, Some(2)));
}

#[test]
fn floats_sort_by_total_cmp_with_none_last_either_way() {
    let (mut up, mut down) = (Recorder::new(), Recorder::new());
    trident! {
        spout numbers(x: Option<f64>) =
            FixedBatch::of([[None, Some(f64::NAN), Some(0.0), Some(-0.0), Some(-1.0)]]);
        numbers.sort_by(x).sink(&mut up);
        numbers.sort_by(desc(x)).sink(&mut down);
    }
    .succeeds();
    up.assert_in_order("Some(-1.0) Some(-0.0) Some(0.0) Some(NaN) None");
    down.assert_in_order("Some(NaN) Some(0.0) Some(-0.0) Some(-1.0) None");
}
