//! Tables for `state_query`.

use trident::prelude::*;

use super::assert_fails;
use super::cells::Point;
use crate::fixture::Fixture;

const POINTS: &str = "
    CREATE TABLE points (id INTEGER PRIMARY KEY, kind TEXT, x INTEGER, label TEXT);
    INSERT INTO points VALUES (1, 'a', 10, 'one'), (2, 'a', 20, NULL), (3, '\"b\\', 10, 'three')";

#[test]
fn values_come_in_the_order_of_the_keys() {
    let fixture = Fixture::new(POINTS);
    let mut xs = fixture.db.table::<u8>("points", ["id"], ["x"]);
    let keys = [Some(2), Some(9), None, Some(u64::MAX), Some(1), Some(2)];
    assert_eq!(xs.multi_get(&keys).unwrap(), [Some(20), None, None, None, Some(10), Some(20)]);
    let found = fixture.db.table("points", ["label"], ["id"]).multi_get(&["three", "", "one"]);
    assert_eq!(found.unwrap(), [Some(3), None, Some(1)]);
    assert_eq!(xs.multi_get(&keys[..0]).unwrap(), []);
    fixture.sql("UPDATE points SET x = 21 WHERE id = 2");
    assert_eq!(xs.clone().multi_get(&[2]).unwrap(), xs.multi_get(&[2]).unwrap());
    assert_eq!(xs.multi_get(&[2]).unwrap(), [Some(21)]);
}

#[test]
fn several_columns_make_a_key_a_tuple_or_a_struct() {
    let fixture = Fixture::new(POINTS);
    let mut tuples = fixture.db.table::<(u32, Option<String>)>("points", ["kind", "x"], ["id", "label"]);
    let found = tuples.multi_get(&[("a", 20), ("\"b\\", 10), ("a\0", 10), ("' OR ''='", 10)]).unwrap();
    assert_eq!(found, [Some((2, None)), Some((3, Some("three".to_owned()))), None, None]);
    let found = fixture.db.table("points", ["id"], ["label", "x"]).multi_get(&[1]).unwrap();
    assert_eq!(found, [Some(Point { x: 10, label: "one".to_owned() })]);
}

#[test]
fn what_cannot_be_answered_is_an_error() {
    let fixture = Fixture::new(POINTS);
    let table = |key: &[&str], column| fixture.db.table::<String>("points", key.iter().copied(), [column]);
    assert_fails(Table::<u8>::open(&mut table(&["id"], "lable")), &[r#"did you mean "label"?"#]);
    assert_fails(table(&["id"], "label").multi_get(&[2]), &[r#""label""#, "NULL needs an `Option`"]);
    assert_fails(table(&["id"], "x").multi_get(&[2]), &["the integer 20", "String"]);
    assert_fails(table(&["id"], "label").multi_get(&["1"]), &[r#"cannot hold the text "1""#]);
    assert_fails(table(&["id", "x"], "label").multi_get(&[1]), &["needs 2 fields"]);
    assert_fails(table(&["x"], "label").multi_get(&[10]), &[r#"several rows with "x" = 10"#]);
}

/// With a scan for each key it would not end. PostgreSQL may turn to another plan from the sixth query on.
#[test]
fn many_keys_are_found_without_an_index() {
    let fixture = Fixture::new(
        "CREATE TABLE doubles AS WITH RECURSIVE up(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n < 99999)
         SELECT n, 2 * n AS twice FROM up; ANALYZE",
    );
    let keys: Vec<i64> = (90_000..500_000).rev().collect();
    let mut doubles = fixture.db.table::<i64>("doubles", ["n"], ["twice"]);
    for _ in 0..6 {
        let found = doubles.multi_get(&keys).unwrap();
        assert!(keys.iter().map(|&n| (n < 100_000).then_some(2 * n)).eq(found));
    }
}

#[test]
fn state_query_reads_it_from_several_tasks() {
    let fixture = Fixture::new(POINTS);
    let mut rows = Vec::new();
    trident! {
        spout visits(kind: String, x: i32) = iter([("a", 10), ("a", 30), ("a", 20), ("a", 10)]);
        visits
            .state_query(fixture.db.table::<u32>("points", ["kind", "x"], ["id"]), id = Get(kind, x))
            .parallelism_hint(2)
            .project(id)
            .sink(&mut rows);
    }
    .run()
    .unwrap();
    assert_eq!(rows, [Some(1), None, Some(2), Some(1)]);
}
