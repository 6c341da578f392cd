//! Sinks under a checkpoint.

use std::sync::mpsc;

use trident::prelude::*;
use trident::{Packed, Result};

use super::{NUMBERS, TOTALS, assert_fails, boxed, spawn_writer, write_numbers};
use crate::fixture::Fixture;

/// A sink whose writes go through `around`, to stand for a crash or a pause at that point.
struct Wrapped<F>(SqlSink, F);

type Write<'a> = &'a mut dyn FnMut() -> Result<(), BoxError>;

impl<F: FnMut(Write<'_>) -> Result<(), BoxError> + Send> Sink<i64> for Wrapped<F> {
    fn resume(&mut self, context: &SinkContext<'_>) -> Result<Resume<i64>, BoxError> {
        self.0.resume(context)
    }
    fn open(&mut self, context: &SinkContext<'_>) -> Result<(), BoxError> {
        Sink::<i64>::open(&mut self.0, context)
    }
    fn write(&mut self, _: &mut Vec<i64>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        unreachable!("it is exactly-once")
    }
    fn write_packed(&mut self, batches: &[Packed<'_>], context: &SinkContext<'_>) -> Result<(), BoxError> {
        (self.1)(&mut || Sink::<i64>::write_packed(&mut self.0, batches, context))
    }
}

#[test]
fn a_failure_before_or_after_a_write_repeats_and_loses_nothing() {
    let fixture = Fixture::new(NUMBERS);
    for is_written in [true, false, false, true] {
        let sink = Wrapped(fixture.db.insert("numbers"), |write: Write<'_>| {
            if is_written {
                write()?;
            }
            Err("crash".into())
        });
        assert_fails(write_numbers(boxed(fixture.store("a")), 0..100_000, sink), &["crash"]);
    }
    for _ in 0..2 {
        write_numbers(boxed(fixture.store("a")), 0..100_000, fixture.db.insert("numbers")).unwrap();
        assert_eq!(fixture.sql(TOTALS), ["100000|100000|4999950000"]);
    }
}

#[test]
fn a_table_of_another_checkpoint_is_refused_with_ways_out_that_work() {
    let fixture = Fixture::new(NUMBERS);
    let run = |name| write_numbers(boxed(fixture.store(name)), 0..10, fixture.db.insert("numbers"));
    run("a").unwrap();
    let message = assert_fails(run("b"), &["belongs to another checkpoint", "empty the table"]);
    assert_eq!(fixture.store("b").inspect().unwrap().epoch, 0);
    fixture.sql(message.split_once("run: ").unwrap().1);
    run("b").unwrap();
    assert_eq!(fixture.sql(TOTALS), ["20|10|90"]);

    fixture.sql("DELETE FROM numbers");
    run("c").unwrap();
    assert_fails(run("b"), &["belongs to another checkpoint"]);
    assert_eq!(fixture.sql(TOTALS), ["10|10|45"]);
}

#[test]
fn an_older_run_cannot_write() {
    let fixture = Fixture::new(NUMBERS);
    for (meddling, cause) in [
        ("UPDATE trident_sinks SET epoch = epoch + 1", "a later run has taken"),
        ("UPDATE trident_sinks SET batch = 0", "has lost commits"),
        ("DELETE FROM trident_sinks", "was taken from this checkpoint"),
    ] {
        let (written, has_written) = mpsc::channel();
        let mut is_first = true;
        let sink = Wrapped(fixture.db.insert("numbers"), |write: Write<'_>| {
            write()?;
            if std::mem::take(&mut is_first) {
                written.send(fixture.sql(TOTALS))?;
                fixture.sql(meddling);
            }
            Ok(())
        });
        assert_fails(write_numbers(boxed(fixture.store(cause)), 0..100_000, sink), &[cause]);
        assert_eq!(fixture.sql(TOTALS), has_written.recv().unwrap());
        fixture.sql("DELETE FROM numbers");
    }
}

#[test]
fn each_start_stores_its_epoch_before_any_row() {
    let fixture = Fixture::new(NUMBERS);
    for epoch in ["1", "2"] {
        let (_feeder, handle) = spawn_writer(boxed(fixture.store("a")), fixture.db.insert("numbers"));
        handle.stop();
        handle.wait().unwrap();
        assert_eq!(fixture.sql("SELECT epoch FROM trident_sinks"), [epoch]);
    }
}

#[test]
fn two_sinks_of_one_checkpoint_share_a_table() {
    let fixture = Fixture::new(NUMBERS);
    for end in [300, 1000] {
        trident! {
            checkpoint fixture.store("a");
            spout numbers(n: i64) = iter(0..end).resumable();
            numbers.filter(|n| n % 2 == 0).sink(fixture.db.insert("numbers"));
            numbers.filter(|n| n % 2 == 1).sink(fixture.db.insert("numbers"));
        }
        .run()
        .unwrap();
    }
    assert_eq!(fixture.sql(TOTALS), ["1000|1000|499500"]);
}

#[test]
fn rows_that_the_table_refused_are_written_once_it_is_mended() {
    let fixture = Fixture::new("CREATE TABLE numbers (n INTEGER CHECK (n < 5))");
    let run = || write_numbers(boxed(fixture.store("a")), 0..10, fixture.db.insert("numbers"));
    assert_fails(run(), &["constraint"]);

    fixture.sql("DROP TABLE numbers; CREATE TABLE numbers (m BIGINT, n REAL)");
    let other_fields = trident! {
        checkpoint fixture.store("a");
        spout numbers(n: i64) = FixedBatch::new(100, 0..10).resumable();
        numbers.project(m = n).sink(fixture.db.insert("numbers"));
    };
    assert_fails(other_fields.run(), &["undelivered rows with other fields"]);
    run().unwrap();
    assert_eq!(fixture.sql("SELECT count(*), CAST(sum(n) AS INTEGER) FROM numbers"), ["10|45"]);
}
