//! Joins in graphs that fork and meet, on live spouts, and those that are refused.

use std::time::Duration;

use trident::prelude::*;

use crate::support::{Finish, Recorder, deadline};

#[test]
fn a_stream_joins_its_own_persistent_aggregate() {
    for (tasks, max_pending) in [(1, 1), (3, 1), (3, 4)] {
        let (counts, mut out) = (State::new("counts"), Recorder::new());
        trident! {
            spout words(word: String) = FixedBatch::new(3, ["a", "b", "a", "b", "c", "b", "a"]);
            let totals = words.group_by(word).persistent_aggregate(&counts, count = Count());
            words.join(totals, word).sink(&mut out);
        }
        .parallelism(tasks)
        .max_pending(max_pending)
        .succeeds();
        out.assert_any_order("(a,2) (a,2) (b,1) | (b,3) (b,3) (c,1) | (a,3)");
    }
}

#[test]
fn diamonds_of_forks_and_joins_complete() {
    for (tasks, max_pending) in [(1, 1), (4, 1), (7, 5)] {
        let mut rows = Vec::new();
        trident! {
            spout numbers(n: u64) = FixedBatch::new(3000, 0..10_000);
            let doubles = numbers.shuffle().global().shuffle().with(double = |n| 2 * n);
            let evens = numbers.filter(|n| n % 2 == 0).with(half = |n| n / 2);
            let both = doubles.left_join(evens, n);
            let sums = both.partition_by(double).map((n, sum) = |n, double, half| (n, double + half.unwrap_or(0)));
            numbers.join(sums, n).join(both, n).project(n, sum, double).sink(&mut rows);
        }
        .parallelism(tasks)
        .max_pending(max_pending)
        .succeeds();
        rows.sort();
        let expected = (0..10_000).map(|n| (n, 2 * n + if n % 2 == 0 { n / 2 } else { 0 }, 2 * n));
        assert!(rows.into_iter().eq(expected));
    }
}

#[test]
fn a_field_that_is_optional_already_is_not_nested() {
    let mut rows: Vec<(u32, Option<u8>, Option<String>)> = Vec::new();
    trident! {
        spout a(k: u32, l: Option<u8>) = FixedBatch::new(9, [(1, Some(5)), (2, None)]);
        spout b(k: u32, r: Option<String>) = FixedBatch::new(9, [(2, Some("x".to_owned())), (3, None)]);
        a.outer_join(b, k).sink(&mut rows);
    }
    .succeeds();
    rows.sort();
    assert_eq!(rows, [(1, Some(5), None), (2, None, Some("x".into())), (3, None, None)]);
}

#[test]
fn two_live_spouts_cannot_be_joined_per_batch() {
    let (lefts, rights) = (Feeder::<u32>::new(), Feeder::<u32>::new());
    let error = trident! {
        spout a(k: u32) = &lefts;
        spout b(k: u32) = &rights;
        a.join(b, k).debug();
    }
    .fails();
    assert!(error.to_string().contains("window"), "{error}");
}

#[test]
fn windows_of_different_sizes_cannot_be_joined() {
    let error = trident! {
        spout numbers(k: u32) = iter([1]);
        let timed = numbers.clock_time();
        let longer = timed.tumbling_window(Duration::from_secs(2));
        timed.tumbling_window(Duration::from_secs(1)).join(longer, k).debug();
    }
    .fails();
    assert!(error.to_string().contains("different sizes"), "{error}");
}

#[test]
fn within_pairs_at_once_and_gives_up_on_a_row_when_its_last_chance_has_passed() {
    let (_deadline, orders, payments) = (deadline(), Feeder::new(), Feeder::new());
    let (sender, results) = crossbeam_channel::unbounded();
    let _running = trident! {
        spout a(id: u32, at: Millis) = &orders;
        spout b(id: u32, paid: Millis) = &payments;
        let (a, _) = a.event_time(at, Duration::ZERO);
        let (b, _) = b.event_time(paid, Duration::ZERO);
        a.left_join(b, id).within(Duration::from_millis(10)).project(id, paid).sink(sender);
    }
    .clock(&ManualClock::new(std::time::UNIX_EPOCH))
    .spawn()
    .unwrap();
    orders.feed([(1, Millis(0)), (2, Millis(0)), (3, Millis(50))]).unwrap();
    payments.feed([(1, Millis(10))]).unwrap();
    assert_eq!(Vec::from_iter(results.try_iter()), [(1, Some(Millis(10)))]);
    payments.feed([(2, Millis(11))]).unwrap();
    assert_eq!(Vec::from_iter(results.try_iter()), [(2, None)]);
}

#[test]
fn lookup_follows_a_live_table() {
    let (_deadline, orders, prices) = (deadline(), Feeder::new(), Feeder::new());
    let (sender, results) = crossbeam_channel::unbounded();
    let _running = trident! {
        spout orders(item: String) = &orders;
        spout prices(item: String, price: u32) = &prices;
        orders.lookup(prices, item).project(price).sink(sender);
    }
    .parallelism(3)
    .spawn()
    .unwrap();
    orders.feed(["tea"]).unwrap();
    prices.feed([("tea", 3), ("jam", 9), ("tea", 4)]).unwrap();
    orders.feed(["tea"]).unwrap();
    prices.feed([("tea", 5)]).unwrap();
    orders.feed(["tea"]).unwrap();
    assert_eq!(Vec::from_iter(results.try_iter()), [None, Some(4), Some(5)]);
}

#[test]
fn lookup_loads_a_long_table_before_the_first_row() {
    let mut squares = Vec::new();
    trident! {
        spout numbers(n: u64) = iter([99_999, 100_000]);
        spout table(n: u64, square: u64) = iter((0..100_000).map(|n| (n, n * n)));
        numbers.lookup(table, n).sink(&mut squares);
    }
    .succeeds();
    assert_eq!(squares, [(99_999, Some(9_999_800_001)), (100_000, None)]);
}

#[test]
fn spouts_stay_in_step_while_one_waits_for_its_table() {
    let mut rows = Vec::new();
    trident! {
        spout a(n: u32) = FixedBatch::new(1, 0..4);
        spout b(n: u32, letter: char) = FixedBatch::new(1, (0..4).zip('a'..));
        spout table(n: u32, square: u32) = FixedBatch::new(1, (0..3).map(|n| (n, n * n)));
        a.lookup(table, n).join(b, n).sink(&mut rows);
    }
    .succeeds();
    assert_eq!(rows, [(0, Some(0), 'a'), (1, Some(1), 'b'), (2, Some(4), 'c'), (3, None, 'd')]);
}

#[test]
fn a_table_may_look_up_another() {
    let mut rows = Vec::new();
    trident! {
        spout flights(code: String) = FixedBatch::new(1, ["OSL", "CGN"]);
        spout airports(code: String, city: String) = FixedBatch::new(1, [("CGN", "Köln"), ("OSL", "Oslo")]);
        spout cities(city: String, land: String) = FixedBatch::new(1, [("Oslo", "NO"), ("Köln", "DE")]);
        let places = airports.lookup(cities, city);
        flights.lookup(places, code).project(land).sink(&mut rows);
    }
    .succeeds();
    assert_eq!(rows, [Some("NO".to_owned()), Some("DE".to_owned())]);
}

#[test]
fn a_row_that_waits_without_limit_is_given_up_at_the_last_time_of_the_input() {
    let mut counts = Vec::new();
    trident! {
        spout a(k: u32, at: Millis) = FixedBatch::new(1, [(1, Millis(0)), (2, Millis(1)), (1, Millis(25))]);
        spout b(k: u32, sent: Millis) = FixedBatch::new(1, [(1, Millis(2)), (3, Millis(15)), (3, Millis(24))]);
        let (a, _) = a.event_time(at, Duration::ZERO);
        let (b, _) = b.event_time(sent, Duration::ZERO);
        a.left_join(b, k)
            .within(Duration::MAX)
            .tumbling_window(Duration::from_millis(10))
            .aggregate(n = Count())
            .project(window_start, n)
            .sink(&mut counts);
    }
    .succeeds();
    assert_eq!(counts, [(Millis(0), 1), (Millis(20), 2)]);
}

#[test]
fn a_key_may_be_optional_on_one_side_only() {
    let mut out = Recorder::new();
    trident! {
        spout a(k: Option<u32>, l: char) = FixedBatch::new(2, [(Some(1), 'a'), (None, 'b')]);
        spout b(k: u32, r: char) = FixedBatch::new(2, [(1, 'x'), (2, 'y')]);
        a.outer_join(b, k).sink(&mut out);
    }
    .succeeds();
    out.assert_any_order("(Some(1),Some('a'),Some('x')) (None,Some('b'),None) (Some(2),None,Some('y'))");
}

#[test]
fn a_live_spout_cannot_be_joined_per_batch_with_fixed_batches() {
    let feeder = Feeder::<u32>::new();
    let error = trident! {
        spout a(k: u32) = &feeder;
        spout b(k: u32) = FixedBatch::new(1, [1, 2]);
        a.join(b, k).debug();
    }
    .fails();
    assert!(error.to_string().contains("live spout"), "{error}");
}

#[test]
fn the_batches_of_a_lookup_table_are_none_of_the_streams() {
    let mut counts = Vec::new();
    trident! {
        spout orders(item: u32) = FixedBatch::new(2, [1, 2, 3]);
        spout prices(item: u32, price: u32) = FixedBatch::new(1, [(1, 10), (2, 20), (3, 30)]);
        orders.lookup(prices, item).aggregate(total = Sum(price)).sink(&mut counts);
    }
    .succeeds();
    assert_eq!(counts, [30, 30]);
}

#[test]
fn a_stream_ends_while_its_lookup_table_is_still_live() {
    let (_deadline, prices) = (deadline(), Inbox::new());
    prices.send((1, 10)).unwrap();
    let (sender, totals) = crossbeam_channel::unbounded();
    let _running = trident! {
        spout orders(item: u32) = iter([1, 1, 2]);
        spout prices(item: u32, price: u32) = &prices;
        orders.lookup(prices, item).whole_input().aggregate(total = Sum(price)).sink(sender);
    }
    .spawn()
    .unwrap();
    assert_eq!(totals.recv(), Ok(20));
}

#[test]
fn within_pairs_the_rows_of_one_key_in_any_order() {
    let mut times: Vec<i64> = (0..3_000).collect();
    fastrand::Rng::with_seed(5).shuffle(&mut times);
    let pairs = State::new("pairs");
    trident! {
        spout events(ms: i64) = FixedBatch::new(700, times);
        let (timed, _) = events.map((key, at) = |ms| (0u8, Millis(ms))).event_time(at, Duration::MAX);
        let others = timed.project(key);
        timed.join(others, key).within(Duration::from_millis(2)).persistent_aggregate(&pairs, n = Count());
    }
    .succeeds();
    // Each row pairs with itself and two on each side, but for those at the two ends.
    assert_eq!(pairs.get(()), Some(3_000 * 5 - 2 * (2 + 1)));
}
