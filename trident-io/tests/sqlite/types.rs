//! Rust's types in SQLite's columns.

use std::time::{Duration, UNIX_EPOCH};

use trident::prelude::*;

use crate::both::assert_fails;
use crate::both::cells::{Mood, Point, assert_round_trip, write_value};
use crate::fixture::Fixture;

#[test]
fn values_are_stored_as_sqlite_expects_and_come_back() {
    let fixture = &Fixture::new("");
    let point = || Point { x: 1, label: "a".to_owned() };
    assert_round_trip(fixture, "INTEGER", i64::MIN, "-9223372036854775808");
    assert_round_trip(fixture, "INTEGER", None::<i64>, "NULL");
    assert_round_trip(fixture, "BOOLEAN", true, "1");
    assert_round_trip(fixture, "REAL", 0.1, "0.1");
    assert_round_trip(fixture, "TEXT", "007\0é".to_owned(), "007\0é");
    assert_round_trip(fixture, "", "007".to_owned(), "007");
    assert_round_trip(fixture, "TEXT", u64::MAX, "18446744073709551615");
    assert_round_trip(fixture, "TEXT", Mood::Calm, "Calm");
    assert_round_trip(fixture, "BLOB", vec![0u8, 255], "[0, 255]");
    assert_round_trip(fixture, "BLOB", Vec::<u8>::new(), "[]");
    assert_round_trip(fixture, "TEXT", point(), r#"{"x":1,"label":"a"}"#);
    assert_round_trip(fixture, "JSON", Some(vec![point()]), r#"[{"x":1,"label":"a"}]"#);
    assert_round_trip(fixture, "JSON", "12".to_owned(), r#""12""#);
    assert_round_trip(fixture, "INTEGER", Millis(-1), "-1");
    assert_round_trip(fixture, "DATETIME", Millis(-1), "1969-12-31T23:59:59.999Z");
    let billion = UNIX_EPOCH + Duration::new(1_000_000_000, 5);
    assert_round_trip(fixture, "TEXT", billion, "2001-09-09T01:46:40.000000005Z");
    assert_eq!(fixture.sql("SELECT DISTINCT unixepoch(value) FROM cells"), ["1000000000"]);
    assert_round_trip(fixture, "TEXT", jiff::Timestamp::UNIX_EPOCH, "1970-01-01T00:00:00Z");
    assert_round_trip(fixture, "DATETIME", chrono::DateTime::UNIX_EPOCH, "1970-01-01T00:00:00Z");
}

#[test]
fn what_sqlite_would_change_is_refused() {
    let fixture = &Fixture::new("");
    assert_fails(write_value(fixture, "REAL", f64::NAN), &["NaN is out of range"]);
    assert_fails(write_value(fixture, "JSON", f64::NAN), &["JSON has no NaN"]);
    assert_fails(write_value(fixture, "NUMERIC", u64::MAX), &["out of range"]);
    assert_fails(write_value(fixture, "INTEGER", "x"), &[r#""value" (INTEGER) cannot hold the text "x""#]);
    assert_fails(write_value(fixture, "TEXT", Millis(i64::MAX)), &["out of range"]);
}

#[test]
fn bytes_are_keys_and_row_ids_number_themselves() {
    let fixture = Fixture::new("CREATE TABLE hashes (id INTEGER NOT NULL PRIMARY KEY, hash BLOB UNIQUE)");
    trident! {
        spout hashes(hash: Vec<u8>) = iter([vec![], vec![0, 15]]);
        hashes.sink(fixture.db.insert("HASHES"));
    }
    .run()
    .unwrap();
    let found =
        fixture.db.table::<u8>("hashes", ["hash"], ["id"]).multi_get(&[vec![0u8, 15], vec![0], vec![]]);
    assert_eq!(found.unwrap(), [Some(2), None, Some(1)]);
}

#[test]
fn a_view_of_columns_without_a_type_is_read_like_its_table() {
    let fixture = Fixture::new(
        "CREATE TABLE pairs (name, hash BLOB, n); INSERT INTO pairs VALUES ('a', x'01', 7);
         CREATE VIEW seen AS SELECT * FROM pairs",
    );
    let by = |key| fixture.db.table::<u8>("seen", [key], ["n"]);
    assert_eq!(by("name").multi_get(&["a"]).unwrap(), [Some(7)]);
    assert_eq!(by("n").multi_get(&[7]).unwrap(), [Some(7)]);
    assert_eq!(by("hash").multi_get(&[vec![1u8]]).unwrap(), [Some(7)]);
}

/// Keys reach SQLite as text, which it has to read to the last bit.
#[test]
fn every_float_is_a_key() {
    let (fixture, mut random) =
        (Fixture::new("CREATE TABLE floats (x REAL PRIMARY KEY)"), fastrand::Rng::with_seed(5));
    let some = (0..5000).flat_map(|_| [f64::from_bits(random.u64(..)), random.f64()]).filter(|x| !x.is_nan());
    let keys: Vec<_> = some.chain([f64::INFINITY, f64::NEG_INFINITY, f64::MAX, 5e-324]).collect();
    let connection = rusqlite::Connection::open(&fixture.path).unwrap();
    connection.execute_batch("BEGIN").unwrap();
    keys.iter().for_each(|x| _ = connection.execute("INSERT INTO floats VALUES (?)", [x]).unwrap());
    connection.execute_batch("COMMIT").unwrap();
    let found = fixture.db.table::<f64>("floats", ["x"], ["x"]).multi_get(&keys).unwrap();
    assert_eq!(keys.into_iter().zip(found).find(|&(key, found)| found != Some(key)), None);
}
