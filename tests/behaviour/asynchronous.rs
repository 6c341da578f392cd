//! Topologies inside an async application. Each test has one executor thread, so blocking it would hang.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use tokio::time::sleep;
use trident::prelude::*;

use crate::support::{Finish, deadline};

#[tokio::test]
async fn a_full_inbox_leaves_the_executor_free_and_a_dropped_send_sends_nothing() {
    let _deadline = deadline();
    let (inbox, (sink, rows)) = (Inbox::new(), stream_sink());
    let mut sent = 0u32;
    while inbox.send_async(sent).now_or_never().is_some() {
        sent += 1;
    }
    let handle = trident! {
        spout numbers(n: u32) = &inbox;
        numbers.sink(sink);
    }
    .spawn()
    .unwrap();
    let sender = tokio::spawn(async move {
        for n in sent..500_000 {
            inbox.send_async(n).await.unwrap();
        }
    });
    assert!(rows.collect::<Vec<_>>().await.into_iter().eq(0..500_000));
    sender.await.unwrap();
    assert_eq!(handle.await.unwrap().rows, 500_000);
}

#[tokio::test]
async fn a_dropped_feed_commits_whole_and_a_stopped_topology_refuses_calls() {
    let _deadline = deadline();
    let (feeder, total, ask) = (Feeder::new(), State::new("total"), Drpc::new("total"));
    let (release, released) = crossbeam_channel::bounded::<()>(0);
    let mut handle = trident!(move {
        spout numbers(n: u32) = &feeder;
        numbers.peek(|n| if n == 1 { _ = released.recv() }).persistent_aggregate(&total, total = Sum(n));
        spout requests(args: String) = &ask;
        requests.state_query(&total, total = Get()).reply(total);
    })
    .spawn()
    .unwrap();
    assert!(feeder.feed_async([1, 2]).now_or_never().is_none());
    assert!((&mut handle).now_or_never().is_none());
    drop(release);
    feeder.feed_async([4]).await.unwrap();
    assert_eq!(ask.call_async("").await.unwrap(), [Some(7)]);
    handle.stop();
    handle.await.unwrap();
    assert!(feeder.feed_async([8]).await.unwrap_err().is_unavailable());
    assert!(ask.call_async("").await.unwrap_err().is_unavailable());
}

#[tokio::test]
async fn a_stream_that_uses_the_runtimes_timers_is_a_spout_and_a_stop_does_not_wait_for_it() {
    let _deadline = deadline();
    let slow = futures::stream::iter(0..3u32)
        .then(|n| async move { sleep(Duration::from_millis(2)).map(|()| n).await });
    let (sink, rows) = stream_sink();
    let handle = trident! {
        spout numbers(n: u32) = stream(slow.chain(futures::stream::pending()));
        numbers.sink(sink);
    }
    .spawn()
    .unwrap();
    assert_eq!(rows.take(3).collect::<Vec<_>>().await, [0, 1, 2]);
    handle.stop();
    assert_eq!(handle.await.unwrap().rows, 3);
}

#[tokio::test]
async fn async_closures_overlap_up_to_their_concurrency_and_keep_the_order() {
    let _deadline = deadline();
    static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
    static MOST: AtomicUsize = AtomicUsize::new(0);
    async fn length(name: &str, id: u64) -> usize {
        MOST.fetch_max(UNDER_WAY.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep(Duration::from_millis(20 - id % 20)).await;
        UNDER_WAY.fetch_sub(1, SeqCst);
        name.len()
    }
    let (sink, rows) = stream_sink();
    let handle = trident! {
        spout users(id: u64) = FixedBatch::new(30, 0..60);
        users
            .with(name = |id| "x".repeat(id as usize))
            .with(length = async |name, id| length(name, id).await)
            .concurrency(8)
            .filter(|id| async move { id % 2 == 0 })
            .project(id, length)
            .sink(sink);
    }
    .spawn()
    .unwrap();
    assert_eq!(
        rows.collect::<Vec<_>>().await,
        Vec::from_iter((0..60).step_by(2).map(|id| (id, id as usize)))
    );
    handle.await.unwrap();
    assert_eq!(MOST.load(SeqCst), 8);
}

#[test]
fn async_closures_fail_split_and_retry_like_any_other() {
    let (tries, mut good, mut bad) = (AtomicUsize::new(0), Vec::new(), Vec::new());
    let error = trident! {
        spout lines(line: String) = FixedBatch::new(4, ["1", "x", "2", "3", "4", "0", "5"]);
        let (parsed, failed) = lines
            .with(n = async |line| {
                if line == "2" && tries.fetch_add(1, SeqCst) < 2 {
                    return Err(Transient("busy").into());
                }
                Ok(line.parse::<u32>()?)
            })
            .concurrency(3)
            .split_errors();
        failed.project(line).sink(&mut bad);
        parsed
            .map(share = async |n| {
                // The error before it ends the batch, so this is never waited for.
                if n == 5 { std::future::pending().await }
                6u32.checked_div(n).ok_or("zero")
            })?
            .concurrency(3)
            .sink(&mut good);
    }
    .parallelism(1)
    .fails();
    assert_eq!((good, bad, tries.into_inner()), (vec![6, 3, 2], vec!["x".to_owned()], 3));
    assert_eq!((error.operation().unwrap().kind, error.batch()), ("map", Some(2)));
}

#[tokio::test]
async fn blocking_the_only_executor_thread_is_an_error_and_not_a_hang() {
    let error = trident! {
        spout numbers(n: u64) = iter([1]);
        numbers.peek(async |n| sleep(Duration::from_millis(n + 50)).await);
    }
    .fails();
    assert!(error.to_string().contains("`handle.await`"), "{error}");
}

#[test]
fn ready_futures_do_not_keep_a_woken_one_waiting() {
    let (started, mut seen) = (AtomicUsize::new(0), Vec::new());
    let started_by_its_end = async |n: u32| {
        started.fetch_add(1, SeqCst);
        if n == 0 {
            tokio::task::yield_now().await;
        }
        started.load(SeqCst)
    };
    trident! {
        spout numbers(n: u32) = FixedBatch::new(1_000, 0..1_000);
        numbers.map(others = async |n| started_by_its_end(n).await).concurrency(2).sink(&mut seen);
    }
    .succeeds();
    assert!(seen[0] < 100, "{} rows started before the first was polled again", seen[0]);
}
