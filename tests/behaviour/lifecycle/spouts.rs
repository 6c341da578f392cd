//! Spouts that the application feeds or writes.

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded, unbounded};
use trident::prelude::*;

use crate::support::{Finish, Recorder, deadline};

#[test]
fn feed_makes_one_batch_and_returns_once_it_is_committed() {
    let _deadline = deadline();
    let (feeder, (sender, counts)) = (Feeder::new(), unbounded());
    let handle = trident! {
        spout numbers(n: u32) = &feeder;
        numbers.aggregate(count = Count()).sink(sender);
    }
    .spawn()
    .unwrap();
    for size in [3, 0, 100_000, 1] {
        feeder.feed(0..size).unwrap();
        assert_eq!(Vec::from_iter(counts.try_iter()), [u64::from(size)]);
    }
    drop(feeder);
    assert_eq!(handle.wait().unwrap().batches, 4);
}

#[test]
fn feed_fails_with_its_batch_and_the_handle_has_the_cause() {
    let _deadline = deadline();
    let feeder = Feeder::new();
    let handle = trident! {
        spout lines(line: String) = &feeder;
        lines.peek(|line| line.parse::<u32>().map(drop))?;
    }
    .spawn()
    .unwrap();
    assert_eq!(["1", "x", "2"].map(|line| feeder.feed([line]).is_ok()), [true, false, false]);
    assert!(handle.wait().unwrap_err().reason().is::<std::num::ParseIntError>());
}

#[test]
fn a_topology_that_feeds_itself_gets_an_error_and_not_a_deadlock() {
    let _deadline = deadline();
    let feeder = Feeder::<u32>::new();
    let own = feeder.clone();
    let handle = trident!(move {
        spout numbers(n: u32) = &feeder;
        numbers.for_each(|n| own.feed([n]))?;
    })
    .spawn()
    .unwrap();
    assert!(feeder.feed([1]).is_err());
    assert!(handle.wait().unwrap_err().to_string().contains("its own input"));
}

#[test]
fn a_silent_spout_delays_no_batch_of_another() {
    let _deadline = deadline();
    let (busy, silent, (sender, rows)) = (Feeder::new(), Feeder::<u32>::new(), unbounded());
    let _handle = trident! {
        spout a(n: u32) = &busy;
        spout b(n: u32) = &silent;
        a.merge(b).sink(sender);
    }
    .spawn()
    .unwrap();
    busy.feed([1, 2]).unwrap();
    assert_eq!(Vec::from_iter(rows.try_iter()), [1, 2]);
}

#[test]
fn an_inbox_keeps_each_senders_order_and_ends_with_the_last_clone() {
    const EACH: u32 = 40_000;
    let (inbox, mut next) = (Inbox::new(), [0; 3]);
    for sender in 0..3 {
        let inbox = inbox.clone();
        std::thread::spawn(move || (0..EACH).for_each(|n| inbox.send((sender, n)).unwrap()));
    }
    trident! {
        spout rows(sender: usize, n: u32) = inbox;
        rows.shuffle().for_each(|sender, n| {
            assert_eq!(n, next[sender]);
            next[sender] += 1;
        });
    }
    .parallelism(2)
    .succeeds();
    assert_eq!(next, [EACH; 3]);
}

#[test]
fn an_iterator_that_outruns_the_topology_waits_and_loses_no_row() {
    const ROWS: u32 = 300_000;
    let mut rows = Vec::new();
    trident! {
        spout numbers(n: u32) = iter(0..ROWS);
        numbers.map(text = |n| n.to_string()).shuffle().map(n = |text| text.parse::<u32>())?.sink(&mut rows);
    }
    .max_pending(1)
    .succeeds();
    assert!(rows.iter().copied().eq(0..ROWS), "{} rows", rows.len());
}

#[test]
fn an_inbox_serves_one_topology_after_another() {
    let _deadline = deadline();
    let (inbox, total) = (Inbox::new(), State::new("total"));
    for n in [1, 10] {
        let topology = trident! {
            spout numbers(n: u32) = &inbox;
            numbers.persistent_aggregate(&total, total = Sum(n));
        };
        inbox.send(n).unwrap();
        drop(topology.spawn().unwrap());
    }
    assert_eq!(total.get(()), Some(11));
}

#[test]
fn a_single_row_does_not_wait_for_company() {
    let _deadline = deadline();
    let ((to_channel, channel), (to_iterator, iterator), (sender, rows)) =
        (bounded(0), bounded(0), bounded(0));
    let handle = trident! {
        spout a(n: u32) = channel;
        spout b(n: u32) = iter(iterator);
        a.merge(b).sink(sender);
    }
    .spawn()
    .unwrap();
    for (n, input) in (0..20).zip([to_channel, to_iterator].iter().cycle()) {
        input.send(n).unwrap();
        assert_eq!(rows.recv(), Ok(n));
    }
    assert_eq!(handle.wait().unwrap().rows, 20);
}

#[test]
fn a_stop_takes_what_is_in_a_channel_although_its_sender_lives() {
    let ((sender, receiver), mut rows) = (unbounded(), Vec::new());
    (0..100).for_each(|n| sender.send(n).unwrap());
    let topology = trident! {
        spout numbers(n: u32) = &receiver;
        numbers.sink(&mut rows);
    };
    topology.stopper().stop();
    topology.succeeds();
    assert_eq!(rows, Vec::from_iter(0..100));
}

#[test]
fn batch_n_holds_the_nth_batch_of_each_partition() {
    let (mut out, mut none) = (Recorder::new(), Vec::new());
    trident! {
        spout numbers(n: u32) = partitions([0..1, 10..15, 0..0, 20..23].map(|rows| FixedBatch::new(2, rows)));
        spout nothing(n: u32) = partitions(Vec::<&[u32]>::new());
        numbers.sink(&mut out);
        nothing.sink(&mut none);
    }
    .succeeds();
    out.assert_any_order("0 10 11 20 21 | 12 13 22 | 14");
    assert!(none.is_empty(), "{none:?}");
}

/// Polls a channel, and logs the calls that it gets.
struct Polling {
    input: Receiver<u32>,
    log: Sender<String>,
}

impl Spout for Polling {
    type Row = u32;
    type Emits = Records;

    fn open(&mut self) -> Result<(), BoxError> {
        Ok(self.log.send("open".into())?)
    }
    fn next(&mut self, out: &mut Emitter<u32>) -> Result<Next, BoxError> {
        Ok(match self.input.try_recv().map(|n| out.emit(n)) {
            Ok(()) => Next::More,
            Err(TryRecvError::Empty) => Next::Idle,
            Err(TryRecvError::Disconnected) => Next::End,
        })
    }
    fn ack(&mut self, rows: &[u32]) -> Result<(), BoxError> {
        Ok(self.log.send(format!("ack {rows:?}"))?)
    }
    fn close(&mut self) -> Result<(), BoxError> {
        Ok(self.log.send("close".into())?)
    }
}

#[test]
fn a_spout_hears_an_ack_after_each_commit_and_none_for_a_failed_batch() {
    let _deadline = deadline();
    let ((sender, input), (log, events)) = (unbounded(), unbounded());
    let handle = trident!(move {
        spout numbers(n: u32) = Polling { input, log: log.clone() };
        numbers.peek(|n| assert_ne!(n, 13)).for_each(|n| log.send(format!("commit {n}")))?;
    })
    .spawn()
    .unwrap();
    assert_eq!(events.try_recv().unwrap(), "open");
    for n in [1, 2] {
        sender.send(n).unwrap();
        assert_eq!(Vec::from_iter(events.iter().take(2)), [format!("commit {n}"), format!("ack [{n}]")]);
    }
    sender.send(13).unwrap();
    assert!(handle.wait().unwrap_err().is_panic());
    assert_eq!(Vec::from_iter(events), ["close"]);
}

#[test]
fn an_endless_iterator_that_blocks_after_a_burst_holds_no_row_back() {
    let _deadline = deadline();
    let (feed, fed) = crossbeam_channel::unbounded();
    let (sender, rows) = crossbeam_channel::unbounded();
    (0..5_000).for_each(|n| feed.send(n).unwrap());
    let handle = trident! {
        spout numbers(n: u32) = iter(std::iter::repeat_with(move || fed.recv().unwrap_or(0)));
        numbers.sink(sender);
    }
    .spawn()
    .unwrap();
    assert!(rows.iter().take(5_000).eq(0..5_000));
    handle.stop();
    drop(feed);
    handle.wait().unwrap();
}
