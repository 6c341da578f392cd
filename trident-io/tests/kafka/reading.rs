//! Which records a spout reads, and when it ends.

use std::time::Duration;

use rdkafka::Message;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::Producer;
use trident::prelude::*;

use crate::support::*;

#[test]
fn each_partition_keeps_its_order_through_many_batches_and_tasks() {
    const EACH: u32 = 40_000;
    let topic = Topic::new("in-order", 4);
    let numbers: Vec<_> = (0..EACH).map(|number| format!("{number:<60}")).collect();
    (0..3).for_each(|partition| topic.append(partition, &numbers));
    let mut rows = Vec::new();
    let report = trident! {
        spout records(partition: i32, value: u32) = topic.raw().set("queued.min.messages", "1000");
        records.parallelism_hint(3).sink(&mut rows);
    }
    .run_available()
    .unwrap();
    assert!(report.batches > 3);
    rows.sort_by_key(|&(partition, _)| partition);
    assert!(
        rows.into_iter().eq((0..3).flat_map(|partition| (0..EACH).map(move |number| (partition, number))))
    );
}

#[test]
fn since_starts_at_the_first_record_of_that_time() {
    let topic = Topic::new("since", 2);
    let at = |partition, millis, value: &'static str| {
        topic.record(partition).payload(value.as_bytes()).timestamp(millis)
    };
    topic.send([at(0, 100, "old"), at(0, 200, "first"), at(0, 150, "after it"), at(1, 199, "all old")]);
    assert_eq!(values(topic.raw().since(Millis(200)), None).unwrap(), ["first", "after it"]);
    assert_eq!(values(topic.raw().since(Millis(201)), None).unwrap(), [""; 0]);
    assert_eq!(values(topic.raw().since(Millis(-5)), None).unwrap().len(), 4);
}

#[test]
fn until_end_leaves_what_comes_during_the_run_and_allows_whole_input() {
    let topic = Topic::new("until-end", 1);
    topic.append(0, &["a", "b"]);
    let mut counts = Vec::new();
    trident! {
        spout records(value: String) = topic.raw().until_end();
        records.peek(|value| topic.append(0, &[value])).whole_input().aggregate(n = Count()).sink(&mut counts);
    }
    .run()
    .unwrap();
    assert_eq!(counts, [2]);
    assert_eq!(topic.end(0), 4);
}

#[test]
fn only_committed_records_are_read_and_markers_leave_no_lag() {
    let topic = Topic::new("transactions", 1);
    topic.begin("a", &["committed"]).commit_transaction(PATIENCE).unwrap();
    topic.begin("b", &["aborted"]).abort_transaction(PATIENCE).unwrap();
    eventually("both markers are written", || topic.end(0) == 4);
    let open = topic.begin("c", &["open"]);
    topic.append(0, &["behind it"]);
    assert_eq!(values(topic.raw().group("bounded"), None).unwrap(), ["committed"]);
    assert_eq!(topic.group_offset("bounded", 0), Some(4));

    let (run, rows) = follow(topic.raw().group("endless"), None);
    assert_eq!(receive(&rows, 1), ["committed"]);
    open.commit_transaction(PATIENCE).unwrap();
    assert_eq!(receive(&rows, 2), ["open", "behind it"]);
    eventually("the group is past the last marker", || topic.group_offset("endless", 0) == Some(7));
    run.stop();
    run.wait().unwrap();

    let table = topic.broker.tool("consumer.group.ConsumerGroupCommand", "--describe --group endless", "");
    let line = table.lines().find(|line| line.starts_with("endless")).unwrap();
    // Group, topic, partition, offset, end, lag.
    assert_eq!(
        line.split_whitespace().take(6).collect::<Vec<_>>(),
        ["endless", "transactions", "0", "7", "7", "0"]
    );
}

#[test]
fn the_gaps_of_compaction_are_no_loss() {
    let settings = [("cleanup.policy", "compact"), ("segment.ms", "50"), ("min.cleanable.dirty.ratio", "0")];
    let (topic, checkpoint) = (Topic::on(shared(), "compacted", 1, &settings), Checkpoint::new());
    let put = |pair: &'static str| {
        topic.send([topic.record(0).key(&pair.as_bytes()[..1]).payload(pair.as_bytes())])
    };
    put("a1");
    assert_eq!(values(topic.raw(), Some(checkpoint.store())).unwrap(), ["a1"]);
    ["b1", "c1", "b2", "a2"].into_iter().for_each(put);
    // Only a segment that another has followed is compacted.
    std::thread::sleep(Duration::from_millis(100));
    put("d1");
    eventually("it is compacted", || topic.records(0).iter().map(Message::offset).eq(2..6));
    assert_eq!(values(topic.raw(), Some(checkpoint.store())).unwrap(), ["c1", "b2", "a2", "d1"]);
}

#[test]
fn a_slow_partition_makes_no_row_late() {
    const EACH: i64 = 3_000;
    let topic = Topic::new("event-time", 3);
    let (small, large) = (vec![b'x'], vec![b'x'; 2_000]);
    for (partition, value) in [(0, &small), (1, &large)] {
        topic.send((0..EACH).map(|row| topic.record(partition).payload(&value[..]).timestamp(1_000 + row)));
    }
    // Partition 1 comes in several fetches, far apart. Partition 2 is empty, and soon stops holding time back.
    let slow = topic.raw().set("queued.min.messages", "1").set("fetch.queue.backoff.ms", "200");
    let (sender, counts) = crossbeam_channel::unbounded();
    let run = trident!(move {
        spout records(timestamp: Millis) = slow;
        let (timely, _) =
            records.event_time(timestamp, Lateness::new(Duration::ZERO).idle_after(Duration::from_millis(1)));
        timely.tumbling_window(Duration::from_secs(1)).aggregate(n = Count()).project(n).sink(sender);
    })
    .spawn()
    .unwrap();
    assert_eq!(receive(&counts, 2), [2_000, 2_000]);
    run.stop();
    assert_eq!(run.wait().unwrap().late, 0);
}

#[test]
fn records_that_are_deleted_before_their_turn_stop_the_run() {
    let topic = Topic::new("overtaken", 1);
    // The open transaction keeps the spout at offset 1.
    topic.append(0, &["read"]);
    let _open = topic.begin("overtaken", &["held"]);
    topic.append(0, &["lost", "kept"]);
    let (run, rows) = follow(topic.raw(), None);
    assert_eq!(receive(&rows, 1), ["read"]);
    topic.delete_before(0, 3);
    fails_with(run.wait(), &["offsets 1 to 2 of partition 0 were deleted before they were read"]);
}

#[test]
fn small_records_are_not_fetched_beyond_their_share_of_memory_and_large_ones_still_come() {
    const RECORDS: usize = 200_000;
    let topic = Topic::new("prefetch", 64);
    let large = vec![b'x'; 900_000];
    topic.send((1..9).map(|partition| topic.record(partition).payload(&large[..])));
    assert_eq!(values(topic.raw(), None).unwrap().len(), 8);

    topic.append(0, &vec![[b'x'; 20]; RECORDS]);
    let (sender, rows) = crossbeam_channel::bounded(0);
    let spout = topic.raw();
    let run = trident!(move {
        spout records(partition: i32) = spout;
        records.filter(|partition| partition == 0).sink(sender);
    })
    .spawn()
    .unwrap();
    receive(&rows, 1);
    // Nothing shows when the client has had its fill. Too short a wait only lets the test pass more easily.
    std::thread::sleep(Duration::from_secs(3));
    // What still comes after this was in memory.
    topic.delete_before(0, RECORDS as i64);
    let held = rows.iter().take(RECORDS / 3).count();
    assert!(held < RECORDS / 3, "over 16 MB are held for a share of 4 MiB");
    fails_with(run.wait(), &["were deleted before they were read"]);
}

#[test]
fn a_topic_that_is_replaced_during_the_run_stops_it() {
    let topic = Topic::new("replaced", 1);
    topic.append(0, &["old"]);
    // The client finds the new topic only once that is longer than the old one, so no offset is out of range.
    let (run, rows) = follow(topic.raw().set("fetch.error.backoff.ms", "2000"), None);
    assert_eq!(receive(&rows, 1), ["old"]);
    topic.delete();
    Topic::new("replaced", 1).append(0, &["new 0", "new 1"]);
    let message = fails_with(run.wait(), &["Kafka topic \"replaced\""]);
    assert!(message.contains("created again") || message.contains("no such topic"), "{message}");
    assert_eq!(rows.try_recv().ok(), None);
}

#[test]
fn a_group_that_other_consumers_are_in_is_refused() {
    let topic = Topic::new("shared-group", 1);
    let other: BaseConsumer = topic.client(&[("group.id", "taken"), ("enable.auto.commit", "false")]);
    other.subscribe(&[topic.name]).unwrap();
    eventually("the other consumer has joined", || {
        other.poll(Duration::from_millis(50));
        other.assignment().unwrap().count() == 1
    });
    fails_with(values(topic.raw().group("taken"), None), &["the group \"taken\": other consumers are in it"]);
}
