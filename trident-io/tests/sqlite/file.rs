//! The file: its lock, its size, and other connections to it.

use std::fs;

use rusqlite::Connection;
use trident::checkpoint::{Segment, Transaction};
use trident::prelude::*;

use crate::both::{NUMBERS, TOTALS, assert_fails, boxed, write_numbers};
use crate::fixture::Fixture;

#[test]
#[cfg(unix)]
fn every_spelling_of_a_path_shares_the_lock_even_before_the_file_is_made() {
    use std::os::unix::fs::symlink;

    let fixture = Fixture::new("");
    let folder = fixture.folder.path();
    fs::create_dir(folder.join("inner")).unwrap();
    symlink("../a", folder.join("inner/link")).unwrap();
    symlink("inner/link", folder.join("chain")).unwrap();
    symlink(folder, folder.join("mirror")).unwrap();
    symlink("circle", folder.join("circle")).unwrap();
    let mut first = fixture.db.clone();
    first.lock().unwrap();
    for spelling in ["./a", "inner/../a", "inner/link", "chain", "mirror/a", "mirror/chain"] {
        assert_fails(fixture.store(spelling).lock(), &["another topology or process is using"]);
    }
    assert_fails(Sqlite::open(folder.join("circle")), &["cannot open"]);
    drop(first);
    fixture.store("chain").lock().unwrap();
}

#[test]
fn the_file_reuses_its_room_and_gives_much_back() {
    let fixture = Fixture::new("");
    let (bytes, mut versions) = (&vec![7; 4 << 20], 1..);
    let mut mebibytes_after = |commits: usize, segments: u64| {
        let append: &Vec<_> = &(0..segments).map(|index| Segment { log: 0, index, bytes }).collect();
        let mut store = fixture.db.clone();
        for version in versions.by_ref().take(commits) {
            store.commit(&Transaction { version, manifest: b"", clear: &[0], append }).unwrap();
        }
        drop(store);
        fs::metadata(&fixture.path).unwrap().len() >> 20
    };
    assert_eq!([mebibytes_after(5, 1), mebibytes_after(1, 12), mebibytes_after(1, 1)], [4, 48, 4]);
    assert_eq!(fixture.sql("SELECT * FROM pragma_journal_mode, pragma_integrity_check"), ["wal|ok"]);
}

#[test]
fn a_sink_makes_no_file_and_leaves_the_journal_mode_alone() {
    let fixture = Fixture::new("");
    assert_fails(write_numbers(None, 0..1, fixture.db.insert("numbers")), &["does not exist; make it"]);
    assert!(!fixture.path.exists());
    fixture.sql(NUMBERS);
    write_numbers(boxed(fixture.store("b")), 0..1, fixture.db.insert("numbers")).unwrap();
    assert_eq!(fixture.sql("SELECT * FROM pragma_journal_mode"), ["delete"]);
}

#[test]
fn a_file_that_another_connection_holds_is_named() {
    let fixture = Fixture::new(NUMBERS);
    let holder = Connection::open(&fixture.path).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let topology = trident! {
        spout numbers(n: i64) = iter([1]);
        numbers.sink(fixture.db.insert("numbers"));
    };
    assert_fails(topology.retry(Retry::times(0)).run(), &["a: database is locked"]);
}

#[test]
fn a_file_of_another_kind_is_left_as_it_is() {
    let fixture = Fixture::new("");
    let text = "word,count\n".repeat(100);
    fs::write(&fixture.path, &text).unwrap();
    assert_fails(write_numbers(None, 0..1, fixture.db.insert("numbers")), &["damaged"]);
    assert_fails(write_numbers(boxed(fixture.db.clone()), 0..1, fixture.db.insert("numbers")), &["damaged"]);
    assert_eq!(fs::read_to_string(&fixture.path).unwrap(), text);
}

#[test]
fn topologies_write_one_file_at_once() {
    let fixture = Fixture::new(&format!("{NUMBERS}; CREATE TABLE others (n INTEGER)"));
    let (store, numbers, others) =
        (fixture.db.clone(), fixture.db.insert("numbers"), fixture.db.insert("others"));
    std::thread::scope(|scope| {
        scope.spawn(|| write_numbers(boxed(store), 0..5000, numbers).unwrap());
        write_numbers(None, 0..5000, others).unwrap();
    });
    assert_eq!(fixture.sql(TOTALS), ["5000|5000|12497500"]);
    assert_eq!(fixture.sql("SELECT count(*) FROM others"), ["5000"]);
}

#[test]
fn a_checkpoint_leaves_the_vacuum_mode_of_a_file_alone() {
    let fixture = Fixture::new(&format!("PRAGMA auto_vacuum = FULL; {NUMBERS}"));
    fixture.db.clone().commit(&Transaction { version: 1, manifest: b"", clear: &[], append: &[] }).unwrap();
    assert_eq!(fixture.sql("SELECT * FROM pragma_auto_vacuum"), ["1"]);
}
