//! A sink under a checkpoint, at each point where a crash or another producer can come between.

use std::time::Duration;

use rdkafka::admin::AdminOptions;
use rdkafka::producer::Producer;
use trident::checkpoint::Transaction;
use trident::prelude::*;

use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
enum Crash {
    BeforeWriting,
    AfterWriting,
}

/// A store that ends the run with rows in its outbox, as a crash would.
struct Crashing(Sqlite, Crash);

impl Store for Crashing {
    fn lock(&mut self) -> Result<(), BoxError> {
        self.0.lock()
    }
    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        self.0.manifest()
    }
    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        self.0.segment(log, index)
    }
    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
        if change.clear.is_empty() {
            self.0.commit(change)?;
        }
        let is_due = !change.clear.is_empty() || self.1 == Crash::BeforeWriting && !change.append.is_empty();
        if is_due { Err("crash".into()) } else { Ok(()) }
    }
}

fn write(kafka: Kafka, store: impl Store + 'static, lines: &[&str]) -> trident::Result<Report> {
    let (run, feeder) = feed(kafka, Some(Box::new(store)))?;
    // `wait` returns the same error.
    let _ = feeder.feed(lines.iter().map(|&line| line.to_owned()));
    run.stop();
    run.wait()
}

fn crash(topic: &Topic<'_>, checkpoint: &Checkpoint, when: Crash, line: &str) {
    fails_with(write(topic.raw(), Crashing(checkpoint.store(), when), &[line]), &["crash"]);
}

/// Both the transactional id and the group of the marker.
fn id_of(checkpoint: &Checkpoint) -> String {
    format!("trident-{}-sink 1", checkpoint.store().inspect().unwrap().id)
}

/// Does what a week's silence does.
fn expire(topic: &Topic<'_>, id: &str) {
    assert!(topic.group_offset(id, 0).is_some());
    block_on(topic.admin().delete_groups(&[id], &AdminOptions::new())).unwrap().remove(0).unwrap();
}

#[test]
fn a_crash_before_or_after_the_write_leaves_each_row_once() {
    let (topic, checkpoint) = (Topic::new("crashes", 1), Checkpoint::new());
    crash(&topic, &checkpoint, Crash::BeforeWriting, "a");
    assert_eq!(topic.values(0), [""; 0]);
    // As if it had been killed in the middle of its transaction.
    let _killed = topic.begin(&id_of(&checkpoint), &["a"]);
    write(topic.raw(), checkpoint.store(), &["b"]).unwrap();
    crash(&topic, &checkpoint, Crash::AfterWriting, "c");
    assert_eq!(topic.values(0), ["a", "b", "c"]);
    write(topic.raw(), checkpoint.store(), &["d"]).unwrap();
    assert_eq!(topic.values(0), ["a", "b", "c", "d"]);
}

#[test]
fn an_expired_marker_matters_only_if_the_last_run_ended_in_a_write() {
    let (topic, checkpoint) = (Topic::new("expiry", 1), Checkpoint::new());
    write(topic.raw(), checkpoint.store(), &["a"]).unwrap();
    expire(&topic, &id_of(&checkpoint));
    write(topic.raw(), checkpoint.store(), &["b"]).unwrap();

    crash(&topic, &checkpoint, Crash::AfterWriting, "c");
    expire(&topic, &id_of(&checkpoint));
    let before = checkpoint.store().inspect().unwrap();
    let refusal = ["Kafka no longer knows", "store.forget(\"sink 1\")", "resend_if_unsure"];
    fails_with(write(topic.raw(), checkpoint.store(), &["never"]), &refusal);
    assert_eq!(checkpoint.store().inspect().unwrap(), before);
    checkpoint.store().forget("sink 1").unwrap();

    crash(&topic, &checkpoint, Crash::BeforeWriting, "d");
    expire(&topic, &id_of(&checkpoint));
    fails_with(write(topic.raw(), checkpoint.store(), &["never"]), &refusal);
    write(topic.raw().resend_if_unsure(), checkpoint.store(), &["e"]).unwrap();
    assert_eq!(topic.values(0), ["a", "b", "c", "d", "e"]);
}

#[test]
fn a_quiet_sink_keeps_its_marker_alive() {
    let (topic, checkpoint) = (Topic::new("quiet", 1), Checkpoint::new());
    let (_run, feeder) = feed(topic.raw().timeout(Duration::from_secs(5)), checkpoint.boxed()).unwrap();
    feeder.feed(["a".to_owned()]).unwrap();
    let id = id_of(&checkpoint);
    expire(&topic, &id);
    eventually("the marker is back", || topic.group_offset(&id, 0) == Some(1));
}

#[test]
fn a_sink_that_is_fenced_goes_on_unless_a_later_run_has_taken_over() {
    let (topic, checkpoint, copy) = (Topic::new("fenced", 1), Checkpoint::new(), Checkpoint::new());
    write(topic.raw(), checkpoint.store(), &["a"]).unwrap();
    let (run, feeder) = feed(topic.raw(), checkpoint.boxed()).unwrap();
    // An older run that starts its producer late.
    topic.begin(&id_of(&checkpoint), &["stale"]).abort_transaction(PATIENCE).unwrap();
    feeder.feed(["b".to_owned()]).unwrap();

    // A store lets only one run in, so the later one works on a copy.
    let database = rusqlite::Connection::open(checkpoint.path()).unwrap();
    database.execute("VACUUM INTO ?", [copy.path().to_str()]).unwrap();
    write(topic.raw(), copy.store(), &["c"]).unwrap();
    let _ = feeder.feed(["paused".to_owned()]);
    fails_with(run.wait(), &["a later run of this checkpoint has taken the sink over"]);
    assert_eq!(topic.values(0), ["a", "b", "c"]);
}

#[test]
fn a_record_that_is_too_large_is_not_stored_or_waits_for_a_higher_limit() {
    let (topic, checkpoint) =
        (Topic::on(shared(), "large", 1, &[("max.message.bytes", "2000")]), Checkpoint::new());
    let (huge, large) = ("x".repeat(1_000_000), "x".repeat(3_000));
    fails_with(write(topic.raw(), checkpoint.store(), &[&huge]), &["over the limit of 1000000"]);
    write(topic.raw(), checkpoint.store(), &["a"]).unwrap();

    fails_with(write(topic.raw(), checkpoint.store(), &[&large]), &["raise the topic's max.message.bytes"]);
    topic.broker.tool("ConfigCommand", "--alter --topic large --add-config max.message.bytes=9000", "");
    write(topic.raw(), checkpoint.store(), &["b"]).unwrap();
    assert_eq!(topic.values(0), ["a", &large, "b"]);
}

#[test]
fn another_topic_or_prefix_is_refused() {
    let (topic, checkpoint) = (Topic::new("first-out", 1), Checkpoint::new());
    write(topic.raw().set("transactional.id", "team"), checkpoint.store(), &["a"]).unwrap();
    assert_eq!(topic.group_offset(&id_of(&checkpoint).replace("trident", "team"), 0), Some(1));
    let refusal = ["\"sink 1\" writes to topic first-out with the prefix team"];
    fails_with(write(topic.raw(), checkpoint.store(), &["b"]), &refusal);
    let other = Topic::new("second-out", 1).raw().set("transactional.id", "team");
    fails_with(write(other, checkpoint.store(), &["b"]), &refusal);
}

#[test]
fn a_refused_record_leaves_no_transaction_open() {
    let topic = Topic::on(shared(), "left-open", 1, &[("cleanup.policy", "compact")]);
    // The refusal races with the marker, so it takes many rounds for each to come first.
    let ids = Vec::from_iter((0..30).map(|_| {
        let checkpoint = Checkpoint::new();
        fails_with(write(topic.raw(), checkpoint.store(), &["no key"]), &["InvalidRecord"]);
        id_of(&checkpoint)
    }));
    let table = topic.broker.tool("TransactionsCommand", "list", "");
    let own = Vec::from_iter(table.lines().filter(|line| ids.iter().any(|id| line.starts_with(id))));
    assert_eq!(own.len(), ids.len());
    assert!(!own.iter().any(|line| line.contains("Ongoing")), "{table}");
}

/// Returns once the broker has dropped the marker with the old topic.
fn create_again<'a>(topic: &Topic<'a>, checkpoint: &Checkpoint) -> Topic<'a> {
    topic.delete();
    let topic = Topic::new(topic.name, 1);
    eventually("the marker is gone", || topic.group_offset(&id_of(checkpoint), 0).is_none());
    topic
}

#[test]
fn a_topic_that_is_created_again_stops_the_run_and_the_next() {
    let (topic, checkpoint) = (Topic::new("replaced-out", 1), Checkpoint::new());
    let (run, feeder) = feed(topic.raw(), checkpoint.boxed()).unwrap();
    feeder.feed(["old".to_owned()]).unwrap();
    let topic = create_again(&topic, &checkpoint);
    let _ = feeder.feed(["due".to_owned()]);
    run.stop();
    fails_with(run.wait(), &["Kafka topic \"replaced-out\"", "deleted and created again"]);
    fails_with(write(topic.raw(), checkpoint.store(), &["never"]), &["Kafka no longer knows"]);
    write(topic.raw().resend_if_unsure(), checkpoint.store(), &["new"]).unwrap();
    assert_eq!(topic.values(0), ["due", "new"]);
}

#[test]
fn a_topic_that_has_never_had_the_written_rows_refuses_the_start() {
    let (topic, checkpoint) = (Topic::new("emptied-out", 1), Checkpoint::new());
    // Without rows, nothing is lost with the topic.
    write(topic.raw(), checkpoint.store(), &[]).unwrap();
    let topic = create_again(&topic, &checkpoint);
    write(topic.raw(), checkpoint.store(), &["expired"]).unwrap();
    // Retention is no reason either.
    assert_eq!(topic.values(0), ["expired"]);
    topic.delete_before(0, topic.end(0));
    expire(&topic, &id_of(&checkpoint));
    write(topic.raw(), checkpoint.store(), &["old"]).unwrap();

    let topic = create_again(&topic, &checkpoint);
    let refusal = ["deleted and created again", "store.forget(\"sink 1\")"];
    fails_with(write(topic.raw(), checkpoint.store(), &["never"]), &refusal);
    checkpoint.store().forget("sink 1").unwrap();
    write(topic.raw(), checkpoint.store(), &["new"]).unwrap();
    assert_eq!(topic.values(0), ["new"]);
}
