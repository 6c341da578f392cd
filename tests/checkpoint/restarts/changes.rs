//! What a restart may change. Hints change in every run of `properties` and `crashes`.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use trident::prelude::*;

use crate::support::{Finish, Memory, Output, assert_says, catch_up, deadline, millis};

#[test]
fn stateless_operations_come_and_go_and_new_state_starts_empty() {
    let (store, words) = (Memory::default(), ["a", "b", "A", "skip", "a"]);
    let without = |len: usize| {
        let counts = State::new("counts");
        trident! {
            checkpoint store.clone();
            spout rows(word: String) = iter(&words[..len]).resumable();
            rows.group_by(word).persistent_aggregate(&counts, n = Count());
        }
        .run()
        .map(|_| counts)
    };
    without(2).unwrap();

    let (counts, added) = (State::new("counts"), State::new("added"));
    trident! {
        checkpoint store.clone();
        spout rows(raw: String) = iter(&words[..4]).resumable();
        rows.persistent_aggregate(&added, n = Count());
        rows.filter(|raw| raw != "skip").shuffle().with(word = |raw| raw.to_lowercase())
            .group_by(word).persistent_aggregate(&counts, renamed = Count()).parallelism_hint(3);
    }
    .succeeds();
    assert_eq!((counts.get("a"), counts.len(), added.get(())), (Some(2), 2, Some(2)));

    assert_says(&without(5).unwrap_err(), &["\"added\"", "store.forget(\"added\")"]);
    assert_eq!([(); 2].map(|()| store.clone().forget("added").unwrap()), [true, false]);
    assert_eq!(store.disk().logs.len(), 1);
    assert_eq!(without(5).unwrap().get("a"), Some(3));
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
struct Visitor {
    visits: u32,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
struct KnownVisitor {
    page: Option<String>,
    visits: u32,
}

#[test]
fn a_struct_may_gain_an_optional_field_but_not_lose_it() {
    let (store, users) = (Memory::default(), [1u8, 2, 1]);
    let old = || {
        trident! {
            checkpoint store.clone();
            spout rows(user: u8) = iter(users[..2].to_vec()).resumable();
            rows.group_by(user).scan(State::<u8, Visitor>::new("visitors"), n = |slot| Some(slot.insert(Visitor { visits: 1 }).visits));
        }
        .run()
    };
    old().unwrap();
    let visitors = State::<u8, KnownVisitor>::new("visitors");
    trident! {
        checkpoint store.clone();
        spout rows(user: u8) = iter(users).resumable();
        rows.group_by(user).scan(&visitors, n = |slot| {
            let visits = slot.as_ref().map_or(0, |it| it.visits) + 1;
            Some(slot.insert(KnownVisitor { page: Some("home".into()), visits }).visits)
        });
    }
    .succeeds();
    assert_eq!(visitors.get(1), Some(KnownVisitor { page: Some("home".into()), visits: 2 }));
    assert_eq!(visitors.get(2), Some(KnownVisitor { page: None, visits: 1 }));

    let before = store.disk().clone();
    assert_says(&old().unwrap_err(), &["\"visitors\"", "the stored field `page` is gone"]);
    assert_eq!(*store.disk(), before);
}

#[test]
fn kept_rows_may_lose_a_field_but_not_gain_one() {
    let (store, clock) = (Memory::default(), ManualClock::new(UNIX_EPOCH));
    let (rows, mut names, mut best) =
        ([(1, "one", 10), (2, "two", 20), (1, "", 0), (2, "", 0)], Vec::new(), Vec::new());
    let wide = || {
        trident! {
            checkpoint store.clone();
            spout rows(id: u8, name: String, size: u32) = iter(rows[..2].to_vec()).resumable();
            let table = rows.filter(|size| size > 0).project(size, code = id, name);
            rows.project(id).lookup(table, id == code).name("names").for_each(|size, name| assert_eq!(size.is_some(), name.is_some()));
            rows.clock_time().tumbling_window(millis(10)).max_by(size).name("best").for_each(|id, name| assert!(id > 9, "{name} is early"));
        }
        .clock(&clock)
        .run_available()
    };
    wide().unwrap();
    // The first of these reads the old log, and the second the snapshot that has replaced it.
    for len in [3, 4] {
        let topology = trident! {
            checkpoint store.clone();
            spout rows(id: u8, name: String, size: u32) = iter(rows[..len].to_vec()).resumable();
            let table = rows.filter(|size| size > 0).project(code = id, name);
            rows.project(id).lookup(table, id == code).name("names").project(name).sink(&mut names);
            rows.clock_time().tumbling_window(millis(10)).max_by(size).name("best").project(name).sink(&mut best);
        };
        if len == 3 {
            catch_up(topology.clock(&clock))
        } else {
            topology.clock(&clock).succeeds()
        };
    }
    assert_eq!((names, best), (vec![Some("one".into()), Some("two".into())], vec!["two".to_owned()]));

    let before = store.disk().clone();
    assert_says(&wide().unwrap_err(), &["the pipeline now reads"]);
    assert_eq!(*store.disk(), before);
}

#[test]
fn a_state_that_gains_a_ttl_counts_its_keys_as_written_then_and_not_at_each_start() {
    let (_deadline, store, clock) = (deadline(), Memory::default(), ManualClock::new(UNIX_EPOCH));
    let run = |seen: State<String, u64>, word: &'static str, wait: i64| {
        let feeder = Feeder::new();
        let topology = trident!(move {
            checkpoint store.clone();
            spout rows(word: String) = &feeder;
            rows.group_by(word).persistent_aggregate(&seen, n = Count());
        });
        let _running = topology.clock(&clock).spawn().unwrap();
        feeder.feed([word]).unwrap();
        clock.advance(millis(wait));
        seen.get("old")
    };
    assert_eq!(run(State::new("seen"), "old", 500), Some(1));
    assert_eq!(run(State::new("seen").ttl(millis(100)), "new", 60), Some(1));
    assert_eq!(run(State::new("seen").ttl(millis(100)), "new", 40), None);
    assert_eq!(run(State::new("seen"), "old", 500), Some(1));
}

#[test]
fn a_sink_that_was_forgotten_goes_on_from_its_own_last_batch_even_after_a_crash() {
    let (mut store, output) = (Memory::default(), Output::default());
    let run = |store: Memory, end: u32| {
        trident! {
            checkpoint store;
            spout numbers(n: u32) = FixedBatch::new(1, 0..end).resumable();
            numbers.sink(output.clone());
        }
        .run()
    };
    run(store.clone(), 2).unwrap();
    assert!(store.forget("sink 1").unwrap());
    assert_says(&run(store.full_after(1), 3).unwrap_err(), &[Memory::FULL]);
    run(store, 3).unwrap();
    assert_eq!(output.rows(), [0, 1, 2]);
}
