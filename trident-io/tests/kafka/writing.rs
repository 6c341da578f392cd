//! What a sink makes of rows.

use std::time::{Duration, SystemTime};

use rdkafka::Message;
use trident::prelude::*;

use crate::support::*;

#[test]
fn keys_land_where_javas_producer_puts_them() {
    let (ours, theirs) = (Topic::new("keys-ours", 7), Topic::new("keys-theirs", 7));
    let keys: Vec<_> = (0..200).map(|n| format!("ké{}", n * n)).chain([String::new()]).collect();
    let lines: String = keys.iter().map(|key| format!("{key}\tv\n")).collect();
    theirs.broker.tool("ConsoleProducer", "--topic keys-theirs --reader-property parse.key=true", &lines);
    trident! {
        spout words(word: String) = iter(keys.clone());
        words.with(value = || "v").sink(ours.raw().key("word"));
    }
    .run()
    .unwrap();
    let [ours, theirs] =
        [ours, theirs].map(|topic| sorted(topic.read_with_java(keys.len(), &["partition", "key"])));
    assert_eq!(ours.len(), keys.len());
    assert_eq!(ours, theirs);
}

type Written = (Option<Vec<u8>>, Option<Vec<u8>>);

fn written(topic: &Topic<'_>, partition: i32) -> Vec<Written> {
    let parts = |it: &rdkafka::message::OwnedMessage| (it.key().map(Vec::from), it.payload().map(Vec::from));
    topic.records(partition).iter().map(parts).collect()
}

fn record(key: Option<&str>, value: Option<&str>) -> Written {
    (key.map(Vec::from), value.map(Vec::from))
}

#[test]
fn json_holds_every_field_but_the_records_own() {
    let [plain, keyed, whole] = ["json-plain", "json-keyed", "json-whole"].map(|name| Topic::new(name, 1));
    trident! {
        spout rows(id: u8, r#type: String, timestamp: Option<i64>) = iter([(7_u8, "a\"\n".to_owned(), Some(5_i64)), (8, "é".to_owned(), None)]);
        rows.project(key = id, r#type, timestamp).sink(plain.json());
        rows.project(id, value = timestamp).sink(keyed.json().key("id"));
        rows.project(key = r#type, value = timestamp).sink(whole.json());
    }
    .run()
    .unwrap();
    let objects = [r#"{"type":"a\"\n","timestamp":5}"#, r#"{"type":"é","timestamp":null}"#];
    assert_eq!(
        written(&plain, 0),
        [record(Some("7"), Some(objects[0])), record(Some("8"), Some(objects[1]))]
    );
    assert!(plain.records(0)[0].timestamp().to_millis().unwrap() > 5);
    let objects = [r#"{"id":7,"value":5}"#, r#"{"id":8,"value":null}"#];
    assert_eq!(
        written(&keyed, 0),
        [record(Some("7"), Some(objects[0])), record(Some("8"), Some(objects[1]))]
    );
    assert_eq!(written(&whole, 0), [record(Some("a\"\n"), Some("5")), record(Some("é"), None)]);
}

#[test]
fn raw_rows_are_written_as_they_are_with_and_without_a_checkpoint() {
    let (topic, checkpoint) = (Topic::new("raw-out", 2), Checkpoint::new());
    let at = SystemTime::UNIX_EPOCH + Duration::from_millis(1_234);
    let rows = [
        (None, Some(vec![0xff, 0]), 1, at),
        (Some(vec![]), Some(vec![]), 1, at),
        (Some(vec![9]), None, 1, at),
    ];
    for store in [None, Some(checkpoint.store())] {
        let feeder = Feeder::new();
        let (fed, sink) = (feeder.clone(), topic.raw());
        let run = trident!(move {
            checkpoint store;
            spout rows(key: Option<Vec<u8>>, value: Option<Vec<u8>>, partition: u32, timestamp: SystemTime) = &fed;
            rows.sink(sink);
        })
        .spawn()
        .unwrap();
        feeder.feed(rows.clone()).unwrap();
        assert!(feeder.feed([(None, None, 2_u32, at)]).is_err());
        fails_with(run.wait(), &["the field `partition`: there is no partition 2; the topic has 2"]);
    }
    let once = rows.map(|(key, value, ..)| (key, value));
    assert_eq!(written(&topic, 1), [once.clone(), once].concat());
    assert!(topic.records(1).iter().all(|record| record.timestamp().to_millis() == Some(1_234)));
}

#[test]
fn a_full_queue_only_slows_the_sink() {
    let topic = Topic::new("full-queue", 1);
    let (run, feeder) = feed(topic.raw().set("queue.buffering.max.messages", "50"), None).unwrap();
    let lines: Vec<_> = (0..2_000).map(|number| number.to_string()).collect();
    feeder.feed(lines.clone()).unwrap();
    assert_eq!(topic.values(0), lines);
    drop(run);

    let (run, feeder) = feed(topic.raw().set("queue.buffering.max.kbytes", "1"), None).unwrap();
    assert!(feeder.feed(["x".repeat(2_000)]).is_err());
    fails_with(run.wait(), &["larger than queue.buffering.max.kbytes"]);
}

#[test]
fn fields_that_have_no_place_are_refused_at_the_start() {
    let topic = Topic::new("no-place", 1);
    let run = |kafka: Kafka| {
        trident! {
            spout rows(a: u8, b: u8, offset: u8) = iter([(1_u8, 2_u8, 3_u8)]);
            rows.sink(kafka);
        }
        .run()
    };
    fails_with(run(topic.raw()), &["a raw record has one value, but there are `a` and `b`"]);
    fails_with(run(topic.raw().key("a")), &["`offset` cannot be written"]);
    fails_with(run(topic.json().key("c")), &["there is no field `c`; the fields are a, b, offset"]);
    fails_with(run(topic.json().until_end()), &["options of a spout"]);
    assert_eq!(topic.end(0), 0);
}

#[test]
fn a_record_that_the_broker_refuses_stops_the_run() {
    let topic = Topic::on(shared(), "needs-keys", 1, &[("cleanup.policy", "compact")]);
    for store in [None, Some(Checkpoint::new())] {
        let (run, feeder) = feed(topic.raw(), store.as_ref().and_then(Checkpoint::boxed)).unwrap();
        let _ = feeder.feed(["no key".to_owned()]);
        fails_with(run.wait(), &["Kafka topic \"needs-keys\"", "InvalidRecord"]);
    }
}

#[test]
fn a_float_that_json_cannot_hold_stops_the_run() {
    let topic = Topic::new("not-a-number", 1);
    let outcome = trident! {
        spout readings(level: f64) = iter([f64::NAN]);
        readings.sink(topic.json());
    }
    .run();
    fails_with(outcome, &["NaN"]);
    assert_eq!(topic.end(0), 0);
}
