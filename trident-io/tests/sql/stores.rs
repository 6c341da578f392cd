//! The contract of `Store`.

use trident::checkpoint::{Segment, Transaction};
use trident::prelude::*;

use super::{NUMBERS, assert_fails, boxed, spawn_writer};
use crate::fixture::Fixture;

fn change(version: u64, manifest: &[u8]) -> Transaction<'_> {
    Transaction { version, manifest, clear: &[], append: &[] }
}

#[test]
fn segments_are_cleared_and_then_appended() {
    let fixture = Fixture::new(NUMBERS);
    let (mut store, mut other) = (fixture.store("a"), fixture.store("b"));
    store.lock().unwrap();
    other.lock().unwrap();
    let mut reader = fixture.store("a");
    assert_eq!(reader.manifest().unwrap(), None);
    // Many small ones, and more bytes than are sent at once.
    let contents: Vec<_> = (0..100).map(|n| vec![n as u8; if n % 30 == 5 { 8 << 20 } else { n }]).collect();
    let segments = contents.iter().zip(0..).map(|(bytes, n)| Segment { log: n % 2, index: n / 2, bytes });
    let segments: Vec<_> = segments.collect();
    store.commit(&Transaction { append: &segments, ..change(1, b"one") }).unwrap();
    other.commit(&Transaction { append: &segments[..3], ..change(1, b"other") }).unwrap();
    let append = &[Segment { log: 0, index: 0, bytes: b"new" }];
    store.commit(&Transaction { clear: &[0], append, ..change(2, b"two") }).unwrap();

    assert_eq!(reader.manifest().unwrap().unwrap(), b"two");
    assert_eq!(reader.segment(0, 0).unwrap().unwrap(), b"new");
    assert_eq!(reader.segment(0, 1).unwrap(), None);
    assert!((0..50).all(|n| reader.segment(1, n).unwrap().unwrap() == contents[2 * n as usize + 1]));
    assert_eq!(other.segment(0, 1).unwrap().unwrap(), [2, 2]);
}

#[test]
fn only_the_next_version_is_taken() {
    let fixture = Fixture::new("");
    let mut store = fixture.store("a");
    let append = &[Segment { log: 0, index: 0, bytes: b"kept" }];
    store.commit(&Transaction { append, ..change(1, b"one") }).unwrap();
    store.commit(&change(2, b"two")).unwrap();
    for version in [1, 2, 4] {
        let append = &[Segment { log: 1, index: 0, bytes: b"stray" }];
        assert!(store.commit(&Transaction { clear: &[0], append, ..change(version, b"stale") }).is_err());
    }
    assert_eq!(store.manifest().unwrap().unwrap(), b"two");
    assert_eq!((store.segment(0, 0).unwrap().unwrap(), store.segment(1, 0).unwrap()), (b"kept".into(), None));
    store.commit(&change(3, b"three")).unwrap();
}

#[test]
fn a_running_topology_can_be_inspected_but_not_joined() {
    let fixture = Fixture::new(NUMBERS);
    let (feeder, handle) = spawn_writer(boxed(fixture.store("a")), fixture.db.insert("numbers"));
    for batch in 1..=3 {
        feeder.feed([7]).unwrap();
        assert_eq!(fixture.store("a").inspect().unwrap().last_batch, batch);
    }
    assert_fails(fixture.store("a").lock(), &["another topology or process is using"]);
    handle.stop();
    handle.wait().unwrap();
    fixture.store("a").lock().unwrap();
}
