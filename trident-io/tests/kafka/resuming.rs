//! A spout under a checkpoint.

use rdkafka::producer::Producer;
use trident::prelude::*;

use crate::support::*;

fn positions(checkpoint: &Checkpoint) -> Vec<String> {
    let stored = checkpoint.store().inspect().unwrap().spouts.remove("spout records").unwrap();
    stored.positions.iter().map(|(name, position)| format!("{name}: {position}")).collect()
}

#[test]
fn a_rerun_reads_only_what_is_new_and_positions_name_the_topics_id() {
    let (topic, checkpoint) = (Topic::new("rerun", 2), Checkpoint::new());
    let rerun = |kafka| sorted(values(kafka, Some(checkpoint.store())).unwrap());
    topic.append(0, &["a", "b"]);
    assert_eq!(rerun(topic.raw()), ["a", "b"]);
    assert_eq!(rerun(topic.raw()), [""; 0]);

    let description = topic.broker.tool("TopicCommand", "--describe --topic rerun", "");
    let id = description.split_whitespace().skip_while(|&word| word != "TopicId:").nth(1).unwrap();
    let expected =
        [format!("rerun/0: offset 2 of topic id {id}"), format!("rerun/1: offset 0 of topic id {id}")];
    assert_eq!(positions(&checkpoint), expected);

    topic.append(0, &["c"]);
    topic.append(1, &["d"]);
    assert_eq!(rerun(topic.raw().since(Millis(i64::MAX))), ["c", "d"]);
}

#[test]
fn partitions_that_are_added_are_read_once() {
    let (topic, checkpoint) = (Topic::new("growing", 2), Checkpoint::new());
    let (run, rows) = follow(topic.raw().group("growing"), Some(checkpoint.store()));
    topic.grow(5);
    (0..5).for_each(|partition| topic.append(partition, &[partition.to_string()]));
    assert_eq!(sorted(receive(&rows, 5)), ["0", "1", "2", "3", "4"]);
    run.stop();
    run.wait().unwrap();
    assert_eq!(rows.try_recv().ok(), None);
    assert_eq!(topic.group_offset("growing", 4), Some(1));

    topic.grow(6);
    topic.append(4, &["4 again"]);
    topic.append(5, &["5"]);
    assert_eq!(sorted(values(topic.raw(), Some(checkpoint.store())).unwrap()), ["4 again", "5"]);

    topic.grow(7);
    topic.append(6, &["lost", "kept"]);
    topic.delete_before(6, 1);
    fails_with(
        values(topic.raw(), Some(checkpoint.store())),
        &["offsets 0 to 0 of partition 6 were deleted"],
    );
}

#[test]
fn a_new_partition_and_the_one_that_adopts_it_are_read_in_the_order_of_time() {
    let topic = Topic::new("adopted", 1);
    let spout = topic.raw();
    let mut rows = Vec::new();
    let topology = trident! {
        spout records(timestamp: i64) = spout;
        records.sink(&mut rows);
    };
    topic.grow(2);
    topic.send((1..=2_000).map(|millis| topic.record(i32::from(millis % 3 == 0)).timestamp(millis)));
    topology.run_available().unwrap();
    assert!(rows.into_iter().eq(1..=2_000));
}

#[test]
fn what_retention_has_taken_refuses_the_start_unless_it_had_been_read() {
    let (topic, checkpoint) = (Topic::new("retention", 1), Checkpoint::new());
    let rerun = || values(topic.raw(), Some(checkpoint.store()));
    topic.begin("retention", &["a"]).commit_transaction(PATIENCE).unwrap();
    eventually("the marker is written", || topic.end(0) == 2);
    assert_eq!(rerun().unwrap(), ["a"]);
    topic.delete_before(0, 2);
    assert_eq!(rerun().unwrap(), [""; 0]);

    topic.append(0, &["b", "c", "d"]);
    topic.delete_before(0, 4);
    let before = checkpoint.store().inspect().unwrap();
    fails_with(rerun(), &["offsets 2 to 3 of partition 0 were deleted", "store.forget(\"spout records\")"]);
    assert_eq!(checkpoint.store().inspect().unwrap(), before);

    checkpoint.store().forget("spout records").unwrap();
    assert_eq!(rerun().unwrap(), ["d"]);
}

#[test]
fn a_topic_that_was_created_again_refuses_the_start_however_long_it_is() {
    let (topic, checkpoint) = (Topic::new("recreated", 1), Checkpoint::new());
    topic.append(0, &["old"]);
    values(topic.raw(), Some(checkpoint.store())).unwrap();
    topic.delete();
    let topic = Topic::new("recreated", 1);
    for _ in 0..3 {
        fails_with(values(topic.raw(), Some(checkpoint.store())), &["deleted and created again"]);
        topic.append(0, &["new"]);
    }
    fails_with(
        values(Topic::new("another", 1).raw(), Some(checkpoint.store())),
        &["\"recreated/0\", which is gone"],
    );
}
