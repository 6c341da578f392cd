//! `spawn`, `stop`, `drain`, handles and `max_pending`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::{bounded, unbounded};
use trident::prelude::*;

use crate::support::{Census, Finish, deadline};

#[test]
fn stop_and_drain_process_accepted_rows_and_fire_the_whole_input() {
    let _deadline = deadline();
    for end in [Handle::stop, Handle::drain] {
        let (inbox, (sender, totals)) = (Inbox::new(), unbounded());
        let handle = trident! {
            spout numbers(n: u32) = &inbox;
            numbers.whole_input().aggregate(total = Sum(n)).sink(sender);
        }
        .parallelism(3)
        .spawn()
        .unwrap();
        (1..=1000).for_each(|n| inbox.send(n).unwrap());
        assert!(totals.is_empty() && !handle.is_finished());
        end(&handle);
        assert!(inbox.send(1).is_err());
        assert_eq!(handle.wait().unwrap().rows, 1000);
        assert_eq!(Vec::from_iter(totals), [500_500]);
    }
}

#[test]
fn a_topology_stops_itself_and_loses_no_row_that_it_took() {
    let (stopper, taken, mut seen) = (OnceLock::<Stopper>::new(), AtomicU64::new(0), 0);
    let topology = trident! {
        spout numbers(n: u64) = iter(std::iter::repeat_with(|| taken.fetch_add(1, Ordering::SeqCst)));
        numbers.shuffle().for_each(|n| {
            assert_eq!(n, seen);
            seen += 1;
            if n == 5000 {
                stopper.get().unwrap().stop();
            }
        });
    };
    stopper.set(topology.stopper()).unwrap();
    let report = topology.parallelism(2).succeeds();
    assert!(seen > 5000);
    assert_eq!((report.rows, taken.into_inner()), (seen, seen));
}

#[test]
fn a_stop_before_the_run_ends_it_at_once() {
    let topology = trident! {
        spout numbers(n: u32) = FixedBatch::new(1, [1]).cycle();
        numbers.debug();
    };
    topology.stopper().stop();
    let report = topology.succeeds();
    assert_eq!((report.batches, report.rows), (0, 0));
}

#[test]
fn dropping_the_handle_commits_accepted_rows_and_releases_what_was_moved_in() {
    let _deadline = deadline();
    let (inbox, total, census) = (Inbox::new(), State::new("total"), Census::default());
    let (owned, factor) = (census.track(), 2);
    let handle = trident!(move {
        spout numbers(n: u32) = &inbox;
        numbers.map((m, copy) = |n| (n * factor, owned.clone())).persistent_aggregate(&total, total = Sum(m));
    })
    .spawn()
    .unwrap();
    (1..=100).for_each(|n| inbox.send(n).unwrap());
    drop(handle);
    assert_eq!(total.get(()), Some(10_100));
    census.assert_all_dropped();
}

#[test]
fn dropping_the_handle_does_not_hang_on_a_full_channel() {
    let _deadline = deadline();
    let (sender, receiver) = bounded(1);
    let handle = trident! {
        spout numbers(n: u32) = FixedBatch::new(10, 0..);
        numbers.sink(sender);
    }
    .spawn()
    .unwrap();
    assert_eq!(receiver.recv(), Ok(0));
    drop(handle);
    assert_eq!(Vec::from_iter(receiver), [1]);
}

#[test]
fn max_pending_is_how_far_a_spout_runs_ahead_of_the_commit() {
    for max_pending in [1, 2, 5] {
        let (read, (started, has_started)) = (AtomicU64::new(0), unbounded());
        let report = trident! {
            spout batches(n: u64) =
                FixedBatch::new(1, (1..=30).inspect(|&n| read.store(n, Ordering::SeqCst)));
            batches.peek(|n| started.send(n).unwrap()).for_each(|n| {
                if n == 1 {
                    has_started.iter().find(|&batch| batch == max_pending).unwrap();
                }
                assert!(read.load(Ordering::SeqCst) < n + max_pending);
            });
        }
        .max_pending(max_pending as usize)
        .succeeds();
        assert_eq!(report.batches, 30);
    }
}

#[test]
fn the_tasks_of_a_stage_run_at_the_same_time() {
    let all_there = std::sync::Barrier::new(5);
    let mut leaders = Vec::new();
    trident! {
        spout numbers(n: u32) = FixedBatch::new(5, 0..5);
        numbers.map(leads = || all_there.wait().is_leader()).parallelism_hint(5).sink(&mut leaders);
    }
    .succeeds();
    leaders.sort();
    assert_eq!(leaders, [false, false, false, false, true]);
}
