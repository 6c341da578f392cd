//! Particular situations, each with its answer worked out by hand.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::mpsc::channel;
use std::time::UNIX_EPOCH;

use trident::prelude::*;

use crate::support::{
    Blocks, Finish, Memory, Output, Script, assert_says, catch_up, deadline, millis, sorted,
};

fn append(path: &Path, text: &str) {
    File::options().create(true).append(true).open(path).unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn a_quiet_partition_keeps_its_position_through_two_crashes() {
    let store = Memory::default();
    let run = |store: Memory, quiet: &[u32], busy: &[u32]| {
        let (total, batches) =
            (State::new("total"), |rows: &[u32]| Vec::from_iter(rows.iter().map(|&n| vec![n])));
        let topology = trident! {
            checkpoint store;
            spout numbers(n: u32) = partitions([Script::new(batches(quiet)), Script::new(batches(busy))]);
            numbers.persistent_aggregate(&total, sum = Sum(n));
        };
        topology.max_pending(1).run().map(|_| total.get(()))
    };
    assert_eq!(run(store.clone(), &[1000, 2000], &[1; 2]).unwrap(), Some(3002));
    for _ in 0..2 {
        let before = store.summary().last_batch;
        assert_says(&run(store.full_after(3), &[1000, 2000], &[1; 50]).unwrap_err(), &[Memory::FULL]);
        assert!(store.summary().last_batch > before);
    }
    assert_eq!(run(store, &[1000, 2000, 4000], &[1; 50]).unwrap(), Some(7050));
}

/// Counts in windows of 10 ms, with a delay of 2.
#[derive(Default)]
struct Windows {
    store: Memory,
    counts: Output<(i64, u64)>,
    late: Output<i64>,
}

impl Windows {
    fn over(&self, times: &[i64]) -> Topology<'static> {
        trident!(move {
            checkpoint self.store.clone();
            spout rows(ms: i64) = iter(times.to_vec()).resumable();
            let (timely, late) = rows.with(at = |ms| Millis(ms)).event_time(at, millis(2));
            timely.tumbling_window(millis(10)).name("tens").aggregate(n = Count())
                .map((start, n) = |window_start, n| (window_start.0, n)).sink(self.counts.clone());
            late.project(ms).sink(self.late.clone());
        })
    }
}

#[test]
fn an_open_window_fires_once_after_a_restart_and_a_row_for_a_fired_one_is_late() {
    let (windows, times) = (Windows::default(), [1, 5, 13, 9, 14, 25, 19, 31]);
    catch_up(windows.over(&times[..3]));
    assert_eq!(windows.counts.rows(), [(0, 2)]);
    assert_eq!(catch_up(windows.over(&times[..6])).late, 1);
    assert_eq!(windows.counts.rows(), [(0, 2), (10, 2)]);
    windows.over(&times).succeeds();
    assert_eq!(windows.counts.rows(), [(0, 2), (10, 2), (20, 1), (30, 1)]);
    assert_eq!(windows.late.rows(), [9, 19]);
}

#[test]
fn a_row_for_a_fired_window_is_late_even_if_its_spout_is_forgotten() {
    let mut windows = Windows::default();
    catch_up(windows.over(&[1, 5, 13]));
    assert!(windows.store.forget("spout rows").unwrap());
    windows.over(&[7, 14]).succeeds();
    assert_eq!((windows.counts.rows(), windows.late.rows()), (vec![(0, 2), (10, 2)], vec![7]));
}

#[test]
fn a_row_for_a_window_that_fired_early_is_an_error_until_it_is_forgotten() {
    let mut windows = Windows::default();
    windows.over(&[1, 5]).succeeds();
    windows.over(&[1, 5, 10]).succeeds();
    for _ in 0..2 {
        assert_says(&windows.over(&[1, 5, 10, 19]).fails(), &["a window that fired early", "run_available"]);
    }
    assert_eq!(windows.counts.rows(), [(0, 2), (10, 1)]);
    windows.store.forget("tens").unwrap();
    windows.over(&[1, 5, 10, 19]).succeeds();
    assert_eq!(windows.counts.rows(), [(0, 2), (10, 1), (10, 1)]);
}

/// Only one chain gets the third row, so that each has to notice by itself.
#[test]
fn whatever_the_end_has_fired_refuses_a_row_that_belongs_to_it() {
    let causes = ["a window", "a window", "a `whole_input`", "a join", "a join", "a join"];
    for (chain, cause) in causes.into_iter().enumerate() {
        let (store, rows) = (Memory::default(), [(1, None), (2, None), (3, Some(chain))]);
        let pipeline = |len: usize| {
            trident!(move {
                checkpoint store.clone();
                spout rows(ms: i64, only: Option<usize>) = iter(rows[..len].to_vec()).resumable();
                let (rows, _) = rows.with((at, key) = |ms| (Millis(ms), 0u8)).event_time(at, millis(0));
                let none = rows.filter(|ms| ms < 0).project(key);
                let no_windows = none.tumbling_window(millis(10));
                let nothing = none.whole_input();
                rows.filter(|only| only.unwrap_or(0) == 0).session_window(millis(5)).name("a").aggregate(n = Count()).for_each(|| ());
                rows.filter(|only| only.unwrap_or(1) == 1).tumbling_window(Rows(5)).name("b").aggregate(n = Count()).for_each(|| ());
                rows.filter(|only| only.unwrap_or(2) == 2).whole_input().aggregate(n = Count()).for_each(|| ());
                rows.filter(|only| only.unwrap_or(3) == 3).whole_input().join(nothing, key).for_each(|| ());
                rows.filter(|only| only.unwrap_or(4) == 4).tumbling_window(millis(10)).join(no_windows, key).name("c").for_each(|| ());
                rows.filter(|only| only.unwrap_or(5) == 5).left_join(none, key).within(millis(5)).name("d").for_each(|| ());
            })
        };
        pipeline(2).succeeds();
        assert_says(&pipeline(3).fails(), &[&format!("{cause} that fired early"), "run_available"]);
    }
}

#[test]
fn a_rerun_on_a_grown_file_reads_only_the_new_lines_and_gives_the_windows_of_one_run() {
    let folder = tempfile::tempdir().unwrap();
    let [input, database, parts, whole] = ["in", "db", "parts", "whole"].map(|name| folder.path().join(name));
    let pipeline = |store: Option<Sqlite>, output: &Path, lines: &State<(), u64>| {
        trident!(move {
            checkpoint store;
            spout rows(line: String) = Lines::open(&input).unwrap();
            rows.persistent_aggregate(lines, n = Count());
            let (timely, _) = rows.with(at = |line| line.parse().map(Millis))?.event_time(at, millis(2));
            timely.tumbling_window(millis(10)).name("tens").aggregate(n = Count())
                .map(line = |window_start, n| format!("{}: {n}", window_start.0)).sink(Lines::create(output));
        })
    };
    // The second part ends within a line.
    for (text, new, all) in [("1\n5\n13\n", 3, 3), ("11\n9\n2", 2, 5), ("", 0, 5), ("5\n24\n40\n", 3, 8)] {
        append(&input, text);
        let lines = State::new("lines");
        assert_eq!(catch_up(pipeline(Sqlite::open(&database).ok(), &parts, &lines)).rows, new);
        assert_eq!(lines.get(()), Some(all));
    }
    catch_up(pipeline(Sqlite::open(folder.path().join("other")).ok(), &whole, &State::new("lines")));
    let outputs = [parts, whole].map(|path| std::fs::read_to_string(path).unwrap());
    assert_eq!(outputs, ["0: 2\n10: 2\n20: 2\n"; 2]);
}

#[test]
fn the_last_partial_batch_is_in_the_sink_when_run_returns() {
    let (store, output) = (Memory::default(), Output::default());
    trident! {
        checkpoint store.clone();
        spout numbers(n: u32) = FixedBatch::new(4, 0..10).resumable();
        numbers.sink(output.clone());
    }
    .succeeds();
    assert_eq!(output.rows(), Vec::from_iter(0..10));
    let sink = &store.summary().sinks["sink 1"];
    assert_eq!((sink.delivered, sink.undelivered_bytes), (3, 0));
}

#[test]
fn stop_keeps_a_window_open_and_drain_fires_it() {
    let (_deadline, store, (sender, counts)) = (deadline(), Memory::default(), channel());
    for (end, expected) in [(Handle::stop as fn(&Handle), None), (Handle::drain, Some(4))] {
        let feeder = Feeder::new();
        let topology = trident!(move {
            checkpoint store.clone();
            spout rows(n: u8) = &feeder;
            rows.clock_time().tumbling_window(millis(10)).name("tens").aggregate(n = Count()).project(n).sink(sender.clone());
        });
        let running = topology.clock(&ManualClock::new(UNIX_EPOCH)).spawn().unwrap();
        feeder.feed([1, 2]).unwrap();
        end(&running);
        running.wait().unwrap();
        assert_eq!(counts.try_recv().ok(), expected);
    }
}

#[test]
fn a_paused_run_cannot_write_after_another_has_started() {
    let (_deadline, store, output) = (deadline(), Memory::default(), Output::default());
    let start = || {
        let (feeder, seen) = (Feeder::new(), State::new("seen"));
        let topology = trident!(move {
            checkpoint store.clone();
            spout rows(n: u32) = &feeder;
            rows.persistent_aggregate(&seen, all = Collect(n));
            rows.sink(output.clone());
        });
        (feeder, seen, topology.spawn().unwrap())
    };
    let (old_feeder, old_seen, old) = start();
    old_feeder.feed([1]).unwrap();
    let (feeder, seen, _new) = start();
    let before = store.disk().clone();

    assert!(old_feeder.feed([2]).is_err());
    assert_says(&old.wait().unwrap_err(), &["taken the checkpoint over"]);
    assert_eq!((&*store.disk(), old_seen.get(())), (&before, Some(vec![1])));
    feeder.feed([3]).unwrap();
    assert_eq!((seen.get(()), sorted(output.rows())), (Some(vec![1, 3]), vec![1, 3]));
}

#[test]
fn windows_and_joins_that_came_due_while_nothing_ran_fire_without_any_input() {
    // One at a time, since the batch that either calls for would fire the other too.
    for is_join in [false, true] {
        let (_deadline, store, (sender, fired)) = (deadline(), Memory::default(), channel());
        let clock = ManualClock::new(UNIX_EPOCH);
        let start = |feeder: &Feeder<bool>| {
            let topology = trident!(move {
                checkpoint store.clone();
                spout rows(joins: bool) = feeder;
                let timed = rows.clock_time();
                let none = timed.filter(|| false);
                timed.filter(|joins| !joins).tumbling_window(millis(10)).take(1).name("window").project(joins).sink(sender.clone());
                timed.filter(|joins| joins).left_join(none, joins).within(millis(10)).name("join").sink(sender.clone());
            });
            topology.clock(&clock).spawn().unwrap()
        };
        let feeder = Feeder::new();
        let running = start(&feeder);
        feeder.feed([is_join]).unwrap();
        drop(running);
        clock.advance(millis(20));
        assert!(fired.try_recv().is_err());

        let feeder = Feeder::new();
        let _running = start(&feeder);
        clock.advance(millis(0));
        assert_eq!(Vec::from_iter(fired.try_iter()), [is_join]);
    }
}

#[test]
fn a_row_at_time_zero_keeps_its_time_in_a_later_round_of_its_batch() {
    let (store, sessions) = (Memory::default(), Output::default());
    let pipeline = || {
        trident!(move {
            checkpoint store.clone();
            spout rows(ms: i64) = Blocks::new(&[vec![500], vec![0]], false);
            let (rows, _) = rows.with((at, key) = |ms| (Millis(ms), 0_u8)).event_time(at, millis(1000));
            rows.group_by(key).session_window(millis(10)).name("visits").aggregate(n = Count())
                .map((start, n) = |window_start, n| (window_start.0, n)).sink(sessions.clone());
        })
    };
    catch_up(pipeline());
    pipeline().succeeds();
    assert_eq!(sessions.rows(), [(0, 1), (500, 1)]);
}
