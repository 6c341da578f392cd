//! `state_query` and DRPC.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam_channel::bounded;
use trident::prelude::*;

use crate::support::{Finish, deadline};

#[test]
fn a_query_fed_by_the_writers_spout_sees_the_batch_before() {
    for (tasks, is_stored) in [(1, false), (3, false), (2, true)] {
        let folder = tempfile::tempdir().unwrap();
        let (totals, mut seen) = (State::new("totals"), Vec::new());
        trident! {
            checkpoint is_stored.then(|| Sqlite::open(folder.path().join("db")).unwrap());
            spout numbers(n: u64) = FixedBatch::new(2, 0..400).resumable();
            numbers.state_query(&totals, (count, sum) = Get()).sink(&mut seen);
            numbers.persistent_aggregate(&totals, count = Count(), sum = Sum(n));
        }
        .parallelism(tasks)
        .succeeds();
        let before = |n: u64| Some(n / 2 * 2).filter(|&count| count > 0);
        assert_eq!(
            seen,
            Vec::from_iter((0..400).map(|n| (n, before(n), before(n).map(|count| (0..count).sum()))))
        );
    }
}

#[test]
fn a_query_may_stand_before_its_states_writer() {
    let (visits, mut firsts) = (State::<(String, u8), u64>::new("visits"), Vec::new());
    trident! {
        spout pages(page: String, day: u8) = FixedBatch::of([vec![("a", 1)], vec![("a", 1), ("a", 2)], vec![("a", 2)]]);
        let new = pages.state_query(&visits, before = Get(page, day)).filter(|before| before.is_none());
        new.project(page, day).sink(&mut firsts);
        new.group_by(page, day).persistent_aggregate(&visits, n = Count());
    }
    .succeeds();
    assert_eq!(firsts, [("a".into(), 1), ("a".into(), 2)]);
}

/// Squares its keys and keeps them; its first call fails for the moment. It has nothing for 0, and leaves 9 out.
#[derive(Clone, Default)]
struct Squares(Arc<Mutex<Vec<Vec<u32>>>>);

impl Table<u32> for Squares {
    type Value = String;

    fn multi_get(&mut self, keys: &[u32]) -> Result<Vec<Option<String>>, BoxError> {
        let mut calls = self.0.lock().unwrap();
        calls.push(keys.to_vec());
        if calls.len() == 1 {
            return Err(Transient("busy").into());
        }
        Ok(keys
            .iter()
            .filter(|&&key| key != 9)
            .map(|&key| (key > 0).then(|| (key * key).to_string()))
            .collect())
    }
}

#[test]
fn a_table_gets_each_batchs_distinct_keys_once() {
    let (table, mut rows) = (Squares::default(), Vec::new());
    let error = trident! {
        spout ids(id: u32) = FixedBatch::of([vec![3, 0, 3], vec![], vec![4], vec![9]]);
        ids.state_query(per_task(|_| Ok::<_, BoxError>(table.clone())), square = Get(id)).sink(&mut rows);
    }
    .fails();
    assert_eq!(rows, [(3, Some("9".into())), (0, None), (3, Some("9".into())), (4, Some("16".into()))]);
    assert_eq!(*table.0.lock().unwrap(), [vec![3, 0], vec![3, 0], vec![4], vec![9]]);
    assert!(error.to_string().ends_with("`multi_get` gave 0 values for 1 keys"), "{error}");
    assert_eq!((error.operation().unwrap().kind, error.batch()), ("state_query", Some(4)));
}

#[test]
fn calls_are_answered_while_the_data_is_stuck() {
    let _deadline = deadline();
    let (lines, counts, count) = (Inbox::new(), State::new("counts"), Drpc::new("count"));
    let ((arrive, has_arrived), (release, released)) = (bounded(1), bounded::<()>(0));
    let (commit, committed) = bounded(8);
    let handle = trident!(move {
        spout lines(word: String) = &lines;
        lines
            .peek(|word| if word == "stuck" && arrive.send(()).is_ok() { _ = released.recv() })
            .group_by(word)
            .persistent_aggregate(&counts, count = Count());
        spout requests(args: String) = &count;
        requests.state_query(&counts, count = Get(args)).reply(count);
    })
    .on_commit(move |_| _ = commit.send(()))
    .max_pending(1)
    .spawn()
    .unwrap();
    lines.send("free").unwrap();
    committed.recv().unwrap();
    lines.send("stuck").unwrap();
    has_arrived.recv().unwrap();
    assert_eq!([count.call("free").unwrap(), count.call("stuck").unwrap()], [[Some(1)], [None]]);
    drop(release);
    handle.drain();
    assert_eq!(handle.wait().unwrap().rows, 2);
    assert!(count.call("free").unwrap_err().is_unavailable());
}

#[test]
fn a_failed_call_tells_only_its_caller_and_leaves_nothing_behind() {
    let _deadline = deadline();
    let sums = Drpc::new("sums");
    let handle = trident! {
        spout requests(args: String) = &sums;
        requests
            .each(word = words(args))
            .with(n = |word| word.parse::<u64>())?
            .with(parity = |n| n % 2)
            .group_by(parity)
            .aggregate(sum = Sum(n))
            .peek(|sum| assert!(sum != 13, "unlucky"))
            .sort_by(parity)
            .reply(sum);
    }
    .parallelism(2)
    .spawn()
    .unwrap();
    std::thread::scope(|scope| {
        for caller in 0..4u64 {
            let sums = &sums;
            scope.spawn(move || {
                for _ in 0..25 {
                    assert!(sums.call("1 2 3 4 x").unwrap_err().reason().is::<std::num::ParseIntError>());
                    let overflow = sums.call(format!("2 4 {0} {0} {0} 1", u64::MAX)).unwrap_err();
                    assert_eq!(overflow.operation().unwrap().kind, "aggregate");
                    assert!(sums.call("2 13").unwrap_err().is_panic());
                    assert_eq!(sums.call(format!("1 2 3 {}", caller * 2)).unwrap(), [2 + caller * 2, 4]);
                }
            });
        }
    });
    drop(sums);
    assert_eq!(handle.wait().unwrap().metrics.operations[2].errors, 100);
}

#[test]
fn a_call_times_out_and_the_next_is_answered() {
    let _deadline = deadline();
    let (echo, (release, released)) = (Drpc::new("echo"), bounded::<()>(0));
    let _running = trident!(move {
        spout requests(name: String, wait: bool) = &echo;
        requests.peek(|wait| if wait { _ = released.recv() }).reply(name);
    })
    .spawn()
    .unwrap();
    let hasty = echo.clone().timeout(Duration::from_millis(20));
    assert!(hasty.call(("slow", true)).unwrap_err().is_timeout());
    assert!(futures::executor::block_on(hasty.call_async(("behind", false))).unwrap_err().is_timeout());
    drop(release);
    assert_eq!(echo.call(("quick", false)).unwrap(), ["quick"]);
}

#[test]
fn a_topology_cannot_call_itself_and_its_failure_ends_its_functions() {
    let _deadline = deadline();
    let (feeder, echo) = (Feeder::new(), Drpc::new("echo"));
    let own = echo.clone();
    let handle = trident!(move {
        spout requests(args: String) = &echo;
        requests.reply();
        spout lines(line: String) = &feeder;
        lines.for_each(|line| own.call(line).map(drop))?;
    })
    .spawn()
    .unwrap();
    assert!(feeder.feed(["a"]).unwrap_err().is_unavailable());
    assert!(handle.wait().unwrap_err().to_string().contains("cannot wait for its own"));
    assert!(echo.call("b").unwrap_err().is_unavailable());
}
