//! Rust's types in PostgreSQL's columns, and tables that `COPY` cannot write.

use std::time::{Duration, UNIX_EPOCH};

use jiff::civil::{date, datetime, time};
use trident::prelude::*;

use crate::both::cells::{Mood, Point, assert_round_trip, write_value};
use crate::both::sinks::write_counts;
use crate::both::{NUMBERS, TOTALS, assert_fails, boxed, spawn_writer, write_numbers};
use crate::fixture::Fixture;

const TYPES: &str = "CREATE TYPE mood AS ENUM ('Calm'); CREATE DOMAIN code AS varchar(3)";

#[test]
fn plain_values_are_stored_as_psql_shows_them_and_come_back() {
    let fixture = &Fixture::new(TYPES);
    let text = |text: &str| text.to_owned();
    assert_round_trip(fixture, "smallint", -32768i64, "-32768");
    assert_round_trip(fixture, "integer", Some(7i64), "7");
    assert_round_trip(fixture, "integer", None::<i64>, "NULL");
    assert_round_trip(fixture, "bigint", i64::MIN, "-9223372036854775808");
    assert_round_trip(fixture, "numeric", u64::MAX, "18446744073709551615");
    assert_round_trip(fixture, "numeric(6, 2)", 12.5, "12.50");
    assert_round_trip(fixture, "numeric", 0.1f32, "0.1");
    assert_round_trip(fixture, "real", 0.1f32, "0.1");
    assert_round_trip(fixture, "double precision", f64::NEG_INFINITY, "-Infinity");
    assert_round_trip(fixture, "boolean", true, "t");
    assert_round_trip(fixture, "code", text("é\\N"), "é\\N");
    assert_round_trip(fixture, "char(2)", text("ab"), "ab");
    assert_round_trip(fixture, "mood", Mood::Calm, "Calm");
    assert_round_trip(fixture, "bytea", vec![0u8, 255], r"\x00ff");
    let id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    assert_round_trip(fixture, "uuid", text(id), id);
}

#[test]
fn structs_are_json_and_lists_are_arrays() {
    let fixture = &Fixture::new("");
    let point = || Point { x: 1, label: r"\u0000".to_owned() };
    assert_round_trip(fixture, "jsonb", Some(point()), r#"{"x": 1, "label": "\\u0000"}"#);
    assert_round_trip(fixture, "jsonb", None::<Point>, "NULL");
    assert_round_trip(fixture, "json", "12".to_owned(), r#""12""#);
    assert_round_trip(fixture, "text", Some(point()), r#"{"x":1,"label":"\\u0000"}"#);
    assert_round_trip(fixture, "integer[]", vec![vec![1, 2], vec![3, 4]], "{{1,2},{3,4}}");
    assert_round_trip(fixture, "numeric[]", vec![u128::MAX], "{340282366920938463463374607431768211455}");
    assert_fails(write_value(fixture, "double precision[]", vec![f64::NAN]), &["JSON has no NaN"]);
    let words = vec![Some("a,\"}\\".to_owned()), None, Some("NULL".to_owned())];
    assert_round_trip(fixture, "text[]", words, r#"{"a,\"}\\",NULL,"NULL"}"#);
}

#[test]
fn times_keep_their_instant() {
    let fixture = &Fixture::new("");
    let (billion, shown) = (UNIX_EPOCH + Duration::new(1_000_000_000, 5000), "2001-09-09 01:46:40.000005");
    assert_round_trip(fixture, "timestamptz", billion, &format!("{shown}+00"));
    assert_round_trip(fixture, "timestamp", billion, shown);
    assert_round_trip(fixture, "timestamptz", Millis(-1), "1969-12-31 23:59:59.999+00");
    assert_round_trip(fixture, "bigint", Millis(-1), "-1");
    assert_round_trip(fixture, "timestamptz", jiff::Timestamp::UNIX_EPOCH, "1970-01-01 00:00:00+00");
    assert_round_trip(fixture, "timestamp", datetime(1900, 2, 3, 4, 5, 6, 0), "1900-02-03 04:05:06");
    assert_round_trip(fixture, "date", date(9999, 12, 31), "9999-12-31");
    assert_round_trip(fixture, "time", time(4, 5, 6, 0), "04:05:06");
    let east = chrono::DateTime::parse_from_rfc3339("2024-03-01T01:00:00+02:00").unwrap();
    assert_round_trip(fixture, "timestamptz", east, "2024-02-29 23:00:00+00");
    assert_round_trip(fixture, "timestamp", east.naive_local(), "2024-03-01 01:00:00");
    write_value(fixture, "date", Millis(-1)).unwrap();
    assert_eq!(fixture.sql("SELECT DISTINCT value FROM cells"), ["1969-12-31"]);
}

#[test]
fn nothing_is_cut_to_fit() {
    let fixture = &Fixture::new(TYPES);
    assert_fails(
        write_value(fixture, "smallint", 32768i64),
        &[r#"32768 is out of range for the column "value" (smallint)"#],
    );
    assert_fails(write_value(fixture, "integer", 1.5), &["cannot hold the float 1.5"]);
    assert_fails(write_value(fixture, "real", 1e300), &["out of range"]);
    assert_fails(write_value(fixture, "timestamptz", 5i64), &["cannot hold the integer 5"]);
    assert_fails(write_value(fixture, "timestamptz", "03/04/2024"), &["cannot hold the text"]);
    assert_fails(write_value(fixture, "timestamptz", Millis(i64::MAX)), &["out of range"]);
    assert_fails(write_value(fixture, "timestamptz", UNIX_EPOCH - Duration::from_secs(1)), &["UNIX_EPOCH"]);
    assert_fails(write_value(fixture, "text", "a\0"), &["NUL"]);
    assert_fails(write_value(fixture, "jsonb", "a\0"), &["NUL"]);
    for declared in ["varchar(3)", "code", "code PRIMARY KEY, other uuid"] {
        assert_fails(write_value(fixture, declared, "abcd"), &["too long"]);
    }
    let one_row = trident! {
        spout cells(value: String) = iter(["abcd"]);
        cells.sink(fixture.db.upsert("cells", ["value"]));
    };
    assert_fails(one_row.run(), &["too long"]);
}

#[test]
fn keys_that_only_the_server_knows_to_be_equal_are_one_key() {
    let fixture = Fixture::new("CREATE TABLE prices (price numeric(4, 1) PRIMARY KEY, n integer)");
    trident! {
        spout prices(price: String, n: i32) = FixedBatch::new(9, [("1.0", 1), ("2", 2), ("1.00", 3), ("1.01", 4)]);
        prices.sink(fixture.db.upsert("prices", ["price"]));
    }
    .run()
    .unwrap();
    assert_eq!(fixture.sql("SELECT * FROM prices ORDER BY price"), ["1.0|4", "2.0|2"]);
}

#[test]
fn text_keys_are_compared_under_their_collation_and_uncut() {
    let fixture = Fixture::new(
        "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
         CREATE TABLE counts (word varchar(3) COLLATE caseless PRIMARY KEY, count bigint)",
    );
    let write = |rows| write_counts(9, rows, fixture.db.upsert("counts", ["word"]));
    assert_fails(write(&[("abcd", 1), ("abc", 2)]), &["too long"]);
    write(&[("a", 1), ("b", 2), ("A", 3)]).unwrap();
    assert_eq!(fixture.sql("SELECT * FROM counts ORDER BY word"), ["A|3", "b|2"]);
}

#[test]
fn an_upsert_of_many_statements_keeps_a_row_before_those_that_refer_to_it() {
    let fixture = Fixture::new(
        "CREATE TABLE counts (word text PRIMARY KEY, count bigint, root text DEFAULT 'root' REFERENCES counts)",
    );
    let words: Vec<_> = (0..3000).map(|n| format!("{n:1000}")).collect();
    let rows = [("root", 1)].into_iter().chain(words.iter().map(|word| (&**word, 0))).chain([("root", 2)]);
    write_counts(4000, &Vec::from_iter(rows), fixture.db.upsert("counts", ["word"])).unwrap();
    assert_eq!(fixture.sql("SELECT count(*), sum(count) FROM counts"), ["3001|2"]);
}

#[test]
fn views_partitions_and_other_schemas_are_written() {
    let fixture = Fixture::new(
        r#"CREATE TABLE numbers (n bigint, id bigint GENERATED ALWAYS AS IDENTITY) PARTITION BY RANGE (n);
           CREATE TABLE rest PARTITION OF numbers DEFAULT;
           CREATE SCHEMA "Other"; CREATE VIEW "Other".seen AS SELECT n FROM numbers"#,
    );
    write_numbers(boxed(fixture.store("a")), 0..1000, fixture.db.insert("Other.seen")).unwrap();
    write_numbers(boxed(fixture.store("b")), 1000..2000, fixture.db.insert("public.numbers")).unwrap();
    assert_eq!(fixture.sql(TOTALS), ["2000|2000|1999000"]);
    assert_eq!(fixture.sql(r#"SELECT target, batch FROM "Other".trident_sinks"#), ["seen|10"]);
}

#[test]
fn a_column_that_changes_its_type_during_a_run_gets_no_misread_bytes() {
    let fixture = Fixture::new(NUMBERS);
    let (feeder, handle) = spawn_writer(None, fixture.db.insert("numbers"));
    feeder.feed(0..1000).unwrap();
    fixture.sql("ALTER TABLE numbers ALTER n TYPE double precision");
    assert!(feeder.feed(0..1000).is_err());
    assert_fails(handle.wait(), &["has changed its type"]);
    assert_eq!(fixture.sql(TOTALS), ["1000|1000|499500"]);
}
