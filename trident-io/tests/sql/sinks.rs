//! Inserts, upserts, and the checks at the start.

use std::collections::BTreeMap;

use trident::prelude::*;

use super::{NUMBERS, TOTALS, assert_fails, write_numbers};
use crate::fixture::Fixture;

pub fn write_counts(batch: usize, rows: &[(&str, u64)], sink: SqlSink) -> trident::Result<Report> {
    let rows: Vec<_> = rows.iter().map(|&(word, count)| (word.to_owned(), count)).collect();
    trident! {
        spout counts(word: String, count: u64) = FixedBatch::new(batch, rows);
        counts.sink(sink);
    }
    .run()
}

#[test]
fn fields_go_to_the_columns_of_their_names_whatever_is_in_them() {
    let fixture = Fixture::new(
        r#"CREATE TABLE "a""; DROP TABLE b; --" ("Count" INTEGER, other TEXT NOT NULL DEFAULT 'x', word TEXT)"#,
    );
    let sink = fixture.db.insert(r#"a"; DROP TABLE b; --"#);
    write_counts(2, &[("'); --", 1), ("é\\N\t", 2), ("", 3)], sink).unwrap();
    let rows = fixture.sql(r#"SELECT * FROM "a""; DROP TABLE b; --" ORDER BY 1"#);
    assert_eq!(rows, ["1|x|'); --", "2|x|é\\N\t", "3|x|"]);
}

#[test]
fn an_upsert_keeps_the_last_row_of_each_key() {
    let fixture = Fixture::new("CREATE TABLE counts (word TEXT PRIMARY KEY, count BIGINT)");
    let mut random = fastrand::Rng::with_seed(7);
    let words: Vec<_> = (0..5000).map(|n| format!("w{n:04}")).collect();
    // The largest batch takes several statements.
    for (batch, length) in [(1, 20), (700, 3000), (200_000, 200_000)] {
        let rows: Vec<_> =
            (0..length).map(|n| (&*words[random.usize(..length.min(5000) / 2)], n as u64)).collect();
        fixture.sql("DELETE FROM counts");
        write_counts(batch, &rows, fixture.db.upsert("counts", ["word"])).unwrap();
        let mut last = BTreeMap::new();
        last.extend(rows);
        let expected: Vec<_> = last.iter().map(|(word, count)| format!("{word}|{count}")).collect();
        assert_eq!(fixture.sql("SELECT * FROM counts ORDER BY word"), expected);
    }
}

#[test]
fn an_upsert_of_keys_alone_adds_each_once() {
    let fixture = Fixture::new("CREATE TABLE counts (word TEXT, count BIGINT, UNIQUE (count, word))");
    let rows = [("a", 1), ("a", 1), ("a", 2), ("a", 1)];
    write_counts(3, &rows, fixture.db.upsert("counts", ["word", "count"])).unwrap();
    assert_eq!(fixture.sql("SELECT * FROM counts ORDER BY count"), ["a|1", "a|2"]);
}

#[test]
fn a_table_that_does_not_fit_is_refused_at_the_start() {
    let fixture = Fixture::new(
        "CREATE TABLE counts (word TEXT, count BIGINT, day TEXT UNIQUE);
         CREATE TABLE misspelt (word TEXT, cuont BIGINT);
         CREATE TABLE demanding (word TEXT, count BIGINT, day TEXT NOT NULL);
         CREATE TABLE computed (word TEXT, count BIGINT GENERATED ALWAYS AS (length(word)) STORED)",
    );
    let db = &fixture.db;
    let cases: [(_, &[_]); 7] = [
        (db.insert("conts"), &[r#"no table "conts""#, r#""demanding""#, r#"did you mean "counts"?"#]),
        (
            db.insert("misspelt"),
            &[r#"no column "count"; its columns are "word", "cuont"; did you mean "cuont"?"#],
        ),
        (db.insert("demanding"), &[r#"needs a value for its column "day""#]),
        (db.insert("computed"), &[r#"generates its column "count""#]),
        (db.upsert("counts", ["word"]), &[r#"a primary key or a unique index on exactly ("word")"#]),
        (db.upsert("counts", ["day"]), &[r#"key "day" is not among the fields"#]),
        (db.upsert("counts", [""; 0]), &["at least one in its key"]),
    ];
    for (sink, parts) in cases {
        assert_fails(write_counts(1, &[], sink), parts);
    }
}

#[test]
fn a_batch_with_a_bad_row_writes_nothing() {
    let fixture = Fixture::new("CREATE TABLE counts (word TEXT UNIQUE, count BIGINT)");
    let rows = [("a", 1), ("b", 2), ("c", 3), ("d", u64::MAX)];
    let parts = ["batch 2", r#"18446744073709551615 is out of range for the column "count""#];
    assert_fails(write_counts(2, &rows, fixture.db.insert("counts")), &parts);
    assert_fails(write_counts(2, &[("e", 5), ("a", 6)], fixture.db.insert("counts")), &["constraint"]);
    assert_eq!(fixture.sql("SELECT * FROM counts ORDER BY word"), ["a|1", "b|2"]);
}

#[test]
fn none_is_no_key() {
    let fixture = Fixture::new("CREATE TABLE words (word TEXT UNIQUE)");
    let result = trident! {
        spout words(word: Option<u8>) = iter([None]);
        words.sink(fixture.db.upsert("words", ["word"]));
    }
    .run();
    assert_fails(result, &[r#""word" needs a value, and got None"#]);
}

#[test]
fn without_a_checkpoint_nothing_but_the_rows_is_stored() {
    let fixture = Fixture::new(NUMBERS);
    write_numbers(None, 0..1000, fixture.db.insert("numbers")).unwrap();
    assert_eq!(fixture.sql(TOTALS), ["1000|1000|499500"]);
    fixture.sql("CREATE TABLE trident_sinks (is_new INTEGER)");
}

#[test]
fn an_insert_keeps_the_order_whatever_the_size_of_its_batches() {
    let fixture = Fixture::new("CREATE TABLE counts (word TEXT, count BIGINT)");
    let rows: Vec<_> = (0..100).map(|n| (["a", "b", "c"][n % 3], n as u64)).collect();
    let expected: Vec<_> = rows.iter().map(|(word, count)| format!("{word}|{count}")).collect();
    for batch in [15, 16, 17, 33, 100] {
        write_counts(batch, &rows, fixture.db.insert("counts")).unwrap();
        assert_eq!(fixture.sql("SELECT * FROM counts"), expected, "{batch}");
        fixture.sql("DROP TABLE counts; CREATE TABLE counts (word TEXT, count BIGINT)");
    }
}
