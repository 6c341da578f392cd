//! Servers that crash, and connections that break at the worst moment.

use std::sync::Arc;

use trident::checkpoint::Transaction;
use trident::prelude::*;

use crate::both::{NUMBERS, TOTALS, assert_fails, boxed, spawn_writer};
use crate::fixture::Fixture;
use crate::relay::{Fault, Relay};

/// Feeds four batches, and has the second and the fourth commit that pass the relay meet `fault`.
fn write_through(relay: &Relay, fault: Fault, store: Option<Box<dyn Store>>, sink: SqlSink) {
    let (feeder, handle) = spawn_writer(store, sink);
    feeder.feed(0..250).unwrap();
    *relay.plan.lock().unwrap() = vec![Some(fault), None, None, Some(fault)];
    (1..4).for_each(|batch| feeder.feed(batch * 250..(batch + 1) * 250).unwrap());
    handle.stop();
    let retries = handle.wait().unwrap().retries;
    assert!(retries > 0, "{fault:?}");
    relay.plan.lock().unwrap().clear();
}

#[test]
fn a_commit_of_unknown_outcome_is_neither_repeated_nor_lost() {
    let fixture = Fixture::new(NUMBERS);
    let relay = Relay::new(&fixture, || {});
    for fault in [Fault::LoseAnswer, Fault::LoseRequest, Fault::Silence] {
        let name = |part| format!("{fault:?} {part}");
        for (store, sink) in [
            (None, &relay.db),
            (boxed(fixture.store(&name("sink"))), &relay.db),
            (boxed(relay.db.checkpoint(&name("store"))), &fixture.db),
        ] {
            write_through(&relay, fault, store, sink.insert("numbers"));
            assert_eq!(fixture.sql(TOTALS), ["1000|1000|499500"], "{fault:?}");
            fixture.sql("TRUNCATE numbers");
        }
    }
}

#[test]
fn nor_is_it_when_the_server_crashes_just_then() {
    let fixture = Arc::new(Fixture::new(NUMBERS));
    let server = Arc::downgrade(&fixture);
    let relay = Relay::new(&fixture, move || {
        let fixture = server.upgrade().unwrap();
        fixture.control("crash");
        // These take the ids of transactions that the crash has wiped out.
        (0..3).for_each(|_| _ = fixture.sql("SELECT txid_current()"));
    });
    for fault in [Fault::LoseAnswer, Fault::LoseRequest] {
        write_through(&relay, fault, None, relay.db.insert("numbers"));
        assert_eq!(fixture.sql(TOTALS), ["1000|1000|499500"], "{fault:?}");
        fixture.sql("TRUNCATE numbers");
    }
}

#[test]
fn another_writer_that_gets_the_id_of_a_lost_transaction_does_not_stand_in_for_it() {
    let fixture = Arc::new(Fixture::new(NUMBERS));
    let server = Arc::downgrade(&fixture);
    let relay = Relay::new(&fixture, move || {
        let fixture = server.upgrade().unwrap();
        fixture.control("crash");
        (0..3).for_each(|_| _ = fixture.sql("INSERT INTO numbers VALUES (-1)"));
    });
    write_through(&relay, Fault::LoseRequest, None, relay.db.insert("numbers"));
    assert_eq!(fixture.sql(&format!("{TOTALS} WHERE n >= 0")), ["1000|1000|499500"]);
}

#[test]
fn a_topology_writes_on_through_crashes_even_where_commits_are_not_synchronous() {
    let fixture =
        Fixture::new(&format!("{NUMBERS}; ALTER ROLE trident SET synchronous_commit = off; CHECKPOINT"));
    let (feeder, handle) = spawn_writer(boxed(fixture.store("a")), fixture.db.insert("numbers"));
    let mut batches: i64 = 0;
    std::thread::scope(|scope| {
        let crashes = scope.spawn(|| {
            for crash in 0..4 {
                let enough = format!("SELECT count(*) > {} FROM numbers", crash * 3000);
                while fixture.sql(&enough) != ["t"] {}
                fixture.control("crash");
            }
        });
        while !crashes.is_finished() {
            feeder.feed(batches * 500..(batches + 1) * 500).unwrap();
            batches += 1;
        }
    });
    feeder.feed([batches * 500]).unwrap();
    assert_fails(fixture.store("a").lock(), &["another topology or process is using"]);
    handle.stop();
    assert!(handle.wait().unwrap().retries > 0);
    let last = batches * 500;
    assert_eq!(fixture.sql(TOTALS), [format!("{0}|{0}|{1}", last + 1, last * (last + 1) / 2)]);
}

#[test]
fn a_store_that_lost_its_lock_to_another_cannot_commit() {
    let fixture = Fixture::new("");
    let change = |version, manifest| Transaction { version, manifest, clear: &[], append: &[] };
    let (mut old, mut new) = (fixture.store("a"), fixture.store("a"));
    old.lock().unwrap();
    old.commit(&change(1, b"old")).unwrap();
    fixture.control("crash");
    new.lock().unwrap();
    new.commit(&change(2, b"new")).unwrap();
    assert_fails(old.commit(&change(2, b"old")), &["Retryable"]);
    assert_fails(old.commit(&change(2, b"old")), &["another topology or process is using"]);
    drop(new);
    assert_fails(old.commit(&change(2, b"old")), &["taken over"]);
    assert_eq!(old.manifest().unwrap().unwrap(), b"new");
}
