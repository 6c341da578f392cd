//! Which field gets which part of a record, and what becomes of records that do not fit.

use std::time::{Duration, SystemTime};

use serde::Deserialize;
use trident::prelude::*;

use crate::support::{Topic, fails_with};

const MILLIS: i64 = 1_700_000_000_123;

#[test]
fn raw_fields_are_the_parts_of_a_record() {
    let topic = Topic::new("raw-parts", 2);
    topic.send([
        topic.record(1).key(&b"k"[..]).payload(&b"\xff\0"[..]).timestamp(MILLIS),
        topic.record(1).key(&b""[..]).payload(&b""[..]).timestamp(5),
        topic.record(1).timestamp(6),
    ]);
    let (mut parts, mut times, mut chronos) = (Vec::new(), Vec::new(), Vec::new());
    trident! {
        spout records(offset: u64, value: Option<Vec<u8>>, key: Option<String>, partition: i32, timestamp: Millis) =
            topic.raw().until_end();
        spout stamps(timestamp: SystemTime, kafka_timestamp: jiff::Timestamp) = topic.raw().until_end();
        spout dates(timestamp: chrono::DateTime<chrono::Utc>) = topic.raw().until_end();
        dates.sink(&mut chronos);
        records.sink(&mut parts);
        stamps.sink(&mut times);
    }
    .run()
    .unwrap();
    let expected = [
        (0, Some(vec![0xff, 0]), Some("k".to_owned()), 1, Millis(MILLIS)),
        (1, Some(vec![]), Some(String::new()), 1, Millis(5)),
        (2, None, None, 1, Millis(6)),
    ];
    assert_eq!(parts, expected);
    assert_eq!(chronos[0].timestamp_millis(), MILLIS);
    let system_time = SystemTime::UNIX_EPOCH + Duration::from_millis(MILLIS as u64);
    assert_eq!(times[0], (system_time, "2023-11-14T22:13:20.123Z".parse().unwrap()));
}

#[test]
fn json_members_are_found_by_name_and_bad_records_are_split_off() {
    let topic = Topic::new("json-members", 1);
    let values: [Option<&[u8]>; 9] = [
        Some(br#" {"cents": 5, "extra": {"user": 1}, "us\u0065r": "zo\u00eb", "note": "hi"} "#),
        Some(br#"{"user": "bob", "cents": "many"}"#),
        Some(br#"{"user": "bob", "Cents": 1}"#),
        Some(br#"{"user": "bob", "cents": 1} {"#),
        Some(b"[1]"),
        Some(b"{\"user\": \"\xff\", \"cents\": 1}"),
        None,
        Some(br#"{"user": "bob", "cents": 1, "key": 3}"#),
        Some(br#"{"user": "al", "cents": 7}"#),
    ];
    let record = |payload| rdkafka::producer::BaseRecord { payload, ..topic.record(0).key(&b"42"[..]) };
    topic.send(values.map(record));
    let (mut good, mut bad) = (Vec::new(), Vec::new());
    trident! {
        spout orders(key: u32, user: String, cents: u64, note: Option<String>) = topic.json();
        let (parsed, others) = orders.split_errors();
        parsed.parallelism_hint(3).sink(&mut good);
        others.sink(&mut bad);
    }
    .run_available()
    .unwrap();
    assert_eq!(good, [(42, "zoë".to_owned(), 5, Some("hi".to_owned())), (42, "al".to_owned(), 7, None)]);
    let causes = [
        r#"field `cents`: invalid type: string "many", expected u64"#,
        r#"field `cents`: the object has no such member; it has "user", "Cents""#,
        "the value is not a JSON object: trailing characters",
        "the value is not a JSON object: invalid type: sequence",
        "the value is not JSON: invalid utf-8",
        "field `user`: the record's value is null",
        r#"field `key`: both the record and its JSON object have one; for the member say `.members(["key"])`"#,
    ];
    assert_eq!(bad.len(), causes.len());
    for (offset, ((raw, error), cause)) in (1..).zip(bad.iter().zip(causes)) {
        assert_eq!(raw, values[offset].unwrap_or_default());
        let expected = format!("Kafka topic \"json-members\", partition 0, offset {offset}: {cause}");
        assert!(error.to_string().starts_with(&expected), "{error}");
    }
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct Reading {
    sensor_name: String,
    value: f64,
    #[serde(default, rename = "kafka_offset")]
    place: i64,
}

#[test]
fn structs_and_whole_values_follow_serde() {
    let topic = Topic::new("json-structs", 1);
    topic.append(0, &[r#"{"sensorName": "a", "value": 1.5}"#, r#"{"value": 2, "sensorName": "b"}"#]);
    let mut members = Vec::new();
    trident! {
        spout readings(Reading { sensor_name, value, place }) = topic.json().members(["value"]);
        readings.sink(&mut members);
    }
    .run_available()
    .unwrap();
    assert_eq!(members, [("a".to_owned(), 1.5, 0), ("b".to_owned(), 2.0, 1)]);

    topic.send([topic.record(0)]);
    let mut whole = Vec::new();
    trident! {
        spout readings(kafka_value: Option<Reading>) = topic.json();
        readings.map(name = |kafka_value| kafka_value.map(|it| it.sensor_name.clone())).sink(&mut whole);
    }
    .run_available()
    .unwrap();
    assert_eq!(whole, [Some("a".to_owned()), Some("b".to_owned()), None]);
}

#[test]
fn a_bad_record_stops_a_run_that_does_not_split_errors() {
    let topic = Topic::new("not-text", 1);
    topic.append(0, &[&b"fine"[..], b"tw\xf6"]);
    fails_with(crate::support::values(topic.raw(), None), &["partition 0, offset 1", "byte 3 is not UTF-8"]);
    let wide = trident! {
        spout records(value: Vec<u32>) = topic.raw();
        records.debug();
    };
    fails_with(
        wide.run_available(),
        &["offset 0: field `value`: the only list that it can be is a `Vec<u8>`"],
    );
}

#[test]
fn a_raw_field_that_is_no_part_is_refused_at_the_start() {
    let topic = Topic::new("misspelt", 1);
    let run = |kafka: Kafka| {
        trident! {
            spout records(kye: String) = kafka;
            records.debug();
        }
        .run_available()
    };
    fails_with(run(topic.raw()), &["a record has no `kye`", "key, value, partition, offset and timestamp"]);
    fails_with(run(topic.json().members(["value"])), &["there is no field `value`; the fields are kye"]);
    fails_with(run(topic.json().key("kye")), &["options of a sink"]);
}
