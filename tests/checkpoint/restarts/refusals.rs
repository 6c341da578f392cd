//! Starts that would lose or misread something. Each names its cause, reads no input, and leaves the store as it was.

use std::fs;
use std::path::Path;

use trident::prelude::*;

use crate::support::{Finish, Memory, Output, Script, assert_says, catch_up, deadline, millis};

type Row = (String, u32);

fn batches() -> Vec<Vec<Row>> {
    vec![vec![("a".into(), 1)], vec![("b".into(), 2)]]
}

/// It has more than any first run has read.
fn unread() -> Script<Row> {
    Script::new([batches(), batches()].concat()).on_read(|_| panic!("input was read"))
}

#[track_caller]
fn assert_refused(store: &Memory, topology: Topology<'_>, causes: &[&str]) {
    let before = store.disk().clone();
    assert_says(&topology.fails(), causes);
    assert_eq!(*store.disk(), before);
}

/// A topology with these statements after its spout `rows(word, n)`.
macro_rules! over {
    ($store:expr, $rows:ident($word:ident, $n:ident) = $spout:expr; $($statements:tt)*) => {
        trident!(move {
            checkpoint $store.clone();
            spout $rows($word: String, $n: u32) = $spout;
            $($statements)*
        })
    };
}

fn sums(store: &Memory, spout: impl SpoutOf<Row> + 'static) -> Topology<'static> {
    over!(store, rows(word, n) = spout; rows.group_by(word).persistent_aggregate(State::new("sums"), sum = Sum(n));)
}

fn store_of_sums() -> Memory {
    let store = Memory::default();
    sums(&store, Script::new(batches())).succeeds();
    store
}

#[test]
fn a_state_keeps_its_name_key_type_and_operation() {
    let store = store_of_sums();
    let refused = |topology, cause| assert_refused(&store, topology, &[cause, "store.forget(\"sums\")"]);
    refused(
        over!(store, rows(word, n) = unread(); rows.group_by(word).persistent_aggregate(State::new("totals"), sum = Sum(n));),
        "nothing in this pipeline has that name",
    );
    refused(
        over!(store, rows(word, n) = unread(); rows.group_by(n).persistent_aggregate(State::new("sums"), sum = Sum(n));),
        "its key was `word: text`, and is now `n: u32`",
    );
    refused(
        over!(store, rows(word, n) = unread(); rows.group_by(word).persistent_aggregate(State::new("sums"), sum = Count());),
        "and is now `Count`",
    );
    refused(
        over!(store, rows(word, n) = unread();
            rows.with(x = |n| f64::from(n)).group_by(word).persistent_aggregate(State::new("sums"), sum = Sum(x));),
        "and is now `Sum as f64`",
    );
    refused(
        over!(store, rows(word, n) = unread(); rows.group_by(word).scan(State::new("sums"), old = |slot, n| slot.replace(n));),
        "its operation was `persistent_aggregate`, and is now `scan`",
    );
    refused(over!(store, rows(word, n) = unread(); rows.sink(Output::default()).name("sums");), "is a state");
}

#[test]
fn a_state_must_start_empty_and_have_a_name_of_its_own() {
    let (store, used) = (Memory::default(), State::new("used"));
    let pipeline = |spout, other: &str| {
        over!(store, rows(word, n) = spout;
            rows.persistent_aggregate(&used, n = Count());
            rows.persistent_aggregate(State::new(other), n = Count());)
    };
    assert_refused(&store, pipeline(unread(), "used"), &["two things in one checkpoint are called \"used\""]);
    pipeline(Script::new(batches()), "other").succeeds();
    assert_refused(&store, pipeline(unread(), "other"), &["\"used\"", "must start empty"]);
}

struct Total;

impl Combiner<u32> for Total {
    type Value = u32;
    fn zero(&self) -> u32 {
        0
    }
    fn init(&self, n: u32) -> u32 {
        n
    }
    fn combine(&self, earlier: u32, later: u32) -> u32 {
        earlier + later
    }
}

#[test]
fn windows_and_joins_keep_their_shape() {
    let store = Memory::default();
    let pipeline = |spout, [size, slide, distance, tasks]: [i64; 4]| {
        over!(store, rows(word, n) = spout;
            let timed = rows.clock_time();
            let others = timed.project(word);
            timed.sliding_window(millis(size), millis(slide)).name("w").aggregate(c = Count()).for_each(|| ());
            timed.join(others, word).within(millis(distance)).name("j").for_each(|| ());
            rows.shuffle().whole_input().partition_aggregate(c = Count()).parallelism_hint(tasks as usize).for_each(|| ());)
    };
    catch_up(pipeline(Script::new(batches()), [2000, 1000, 500, 2]));
    for (shape, cause) in [
        ([3000, 1000, 500, 2], "its window was `2 s every 1 s`, and is now `3 s every 1 s`"),
        ([2000, 2000, 500, 2], "and is now `2 s every 2 s`"),
        ([2000, 1000, 501, 2], "\"j\" no longer fits"),
        ([2000, 1000, 500, 3], "its number of tasks was `2`, and is now `3`"),
    ] {
        assert_refused(&store, pipeline(unread(), shape), &[cause]);
    }
}

#[test]
fn a_fold_cannot_take_over_the_partial_results_of_a_combiner() {
    let store = Memory::default();
    catch_up(
        over!(store, rows(word, n) = Script::new(batches()); rows.whole_input().aggregate(sum = Total(n)).for_each(|| ());),
    );
    let folding = over!(store, rows(word, n) = unread(); rows.whole_input().aggregate(sum = fold(0u32, |sum, n| sum + n)).for_each(|| ()););
    assert_refused(&store, folding, &["was `by merging`, and is now `row by row`"]);
}

#[test]
fn results_of_one_type_cannot_change_places() {
    let store = Memory::default();
    catch_up(over!(store, rows(word, n) = Script::new(batches());
        rows.with(m = |n| n * 2).whole_input().aggregate(ns = Sum(n), ms = Sum(m)).for_each(|| ());));
    let swapped = over!(store, rows(word, n) = unread();
        rows.with(m = |n| n * 2).whole_input().aggregate(ms = Sum(m), ns = Sum(n)).for_each(|| ()););
    assert_refused(&store, swapped, &["was `ns, ms`, and is now `ms, ns`"]);
}

#[test]
fn a_spout_must_be_able_to_go_on() {
    let rows = || batches().concat();
    let store = Memory::default();
    assert_refused(&store, sums(&store, iter(rows())), &["resumable"]);
    sums(&store, iter(rows()).resumable()).succeeds();
    let way_out = "store.forget(\"spout rows\")";
    assert_refused(
        &store,
        sums(&store, iter(rows()[..1].to_vec()).resumable()),
        &["2 rows are committed", way_out],
    );
    assert_refused(
        &store,
        sums(&store, FixedBatch::new(1, rows()).resumable()),
        &["another kind of spout", way_out],
    );
    let renamed = over!(store, lines(word, n) = unread(); lines.group_by(word).persistent_aggregate(State::new("sums"), sum = Sum(n)););
    assert_refused(&store, renamed, &[way_out]);

    let store = Memory::default();
    sums(&store, partitions(vec![Script::new(batches()), Script::new(batches())])).succeeds();
    assert_refused(&store, sums(&store, partitions(vec![unread()])), &["which is gone", way_out]);
}

#[test]
fn a_sink_must_belong_to_the_checkpoint() {
    let pipeline = |store: &Memory, spout, output: &Output<Row>| over!(store, rows(word, n) = spout; rows.sink(output.clone()););
    let ([store, other_store], [output, other_output]) = Default::default();
    pipeline(&store, Script::new(batches()), &output).succeeds();
    pipeline(&other_store, Script::new([batches(), batches()].concat()), &other_output).succeeds();

    assert_refused(&store, pipeline(&store, unread(), &other_output), &["belongs to another checkpoint"]);
    let empty = Memory::default();
    assert_refused(&empty, pipeline(&empty, unread(), &output), &["belongs to another checkpoint"]);
    assert_refused(&store, pipeline(&store, unread(), &Output::default()), &["put its output back"]);

    let longer = Script::new([batches(), batches()].concat());
    assert_says(&pipeline(&store, longer, &output.down()).fails(), &[Output::<Row>::DOWN]);
    let narrower = over!(store, rows(word, n) = unread(); rows.project(n).sink(After(2)););
    assert_refused(&store, narrower, &["undelivered rows of another form"]);
    assert_refused(
        &store,
        over!(store, rows(word, n) = unread(); rows.for_each(|| ());),
        &["holds \"sink 1\""],
    );
}

/// A sink that claims to have everything up to this batch.
struct After(u64);

impl Sink<u32> for After {
    fn resume(&mut self, _: &SinkContext<'_>) -> Result<Resume<u32>, BoxError> {
        Ok(Resume::after(self.0))
    }
    fn write(&mut self, _: &mut Vec<u32>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        panic!("the sink was written")
    }
}

#[test]
fn any_changed_byte_and_any_lost_or_misplaced_segment_is_damage() {
    let store = store_of_sums();
    let good = store.disk().clone();
    let (manifest, segments) = (good.manifest.clone().unwrap(), good.logs[&1].clone());
    let refused = |manifest: &[u8], segments: &[Vec<u8>]| {
        store.disk().manifest = Some(manifest.to_vec());
        store.disk().logs.insert(1, segments.to_vec());
        assert_refused(&store, sums(&store, unread()), &["the checkpoint is damaged"]);
    };
    let spoilt = |bytes: &[u8]| {
        let flipped = |at: usize| [&bytes[..at], &[bytes[at] ^ 4], &bytes[at + 1..]].concat();
        Vec::from_iter((0..bytes.len()).flat_map(|at| [flipped(at), bytes[..at].to_vec()]))
    };
    let [first, second] = <[_; 2]>::try_from(segments.clone()).unwrap();
    spoilt(&manifest).iter().for_each(|manifest| refused(manifest, &segments));
    spoilt(&first).into_iter().for_each(|first| refused(&manifest, &[first, second.clone()]));
    spoilt(&second).into_iter().for_each(|second| refused(&manifest, &[first.clone(), second]));
    refused(&manifest, &segments[..1]);
    refused(&manifest, &[first.clone(), first.clone()]);
    refused(&manifest, &[second, first]);
}

/// CRC-32 as the specification gives it, bit by bit.
fn checksum(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}

#[test]
fn a_newer_format_is_neither_run_nor_inspected_nor_changed() {
    let mut store = Memory::default();
    let manifest = b"trident\0\x02\0\0\0whatever format 2 has";
    store.disk().manifest = Some([&manifest[..], &checksum(manifest).to_le_bytes()].concat());
    let cause = ["has format 2", "use a newer release"];
    assert_refused(&store, sums(&store, unread()), &cause);
    assert_says(&store.inspect().unwrap_err(), &cause);
    assert_says(&store.forget("sums").unwrap_err(), &cause);
}

fn copying(database: &Path, input: &Path, output: &Path) -> Topology<'static> {
    trident!(move {
        checkpoint Sqlite::open(database).unwrap();
        spout lines(line: String) = Lines::open(input).unwrap();
        lines.sink(Lines::create(output));
    })
}

#[test]
fn files_must_be_those_that_the_checkpoint_knows() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["state.db", "in.txt", "out.txt"].map(|name| folder.path().join(name));
    let [database, input, output] = &paths;
    fs::write(input, "one\ntwo\n").unwrap();
    copying(database, input, output).succeeds();
    let contents = || paths.each_ref().map(|path| fs::read(path).unwrap());
    let half_a_database = contents()[0][..contents()[0].len() / 2].to_vec();

    for (path, replacement, cause) in [
        (input, &b"uno\ndos\ntres\n"[..], "store.forget(\"spout lines\")"),
        (input, b"one\n", "store.forget(\"spout lines\")"),
        (output, b"one\n", "out.txt"),
        (output, b"uno\ndos\n", "out.txt"),
        (database, &[b'x'; 4096], "damaged"),
        (database, &half_a_database, "damaged"),
    ] {
        let good = fs::read(path).unwrap();
        fs::write(path, replacement).unwrap();
        let before = contents();
        assert_says(&copying(database, input, output).fails(), &[cause]);
        assert!(contents() == before, "a file has changed in the refusal for {cause}");
        fs::write(path, good).unwrap();
    }
    assert_eq!(copying(database, input, output).succeeds().rows, 0);
}

#[test]
fn a_store_that_is_in_use_can_only_be_inspected() {
    let (_deadline, folder, feeder) = (deadline(), tempfile::tempdir().unwrap(), Feeder::new());
    let store = || Sqlite::open(folder.path().join("state.db")).unwrap();
    let pipeline = |feeder: &Feeder<u32>| {
        trident!(move {
            checkpoint store();
            spout rows(n: u32) = feeder;
            rows.persistent_aggregate(State::new("count"), n = Count());
        })
    };
    let _running = pipeline(&feeder).spawn().unwrap();
    feeder.feed([1]).unwrap();
    let before = store().manifest().unwrap();
    assert_says(&pipeline(&Feeder::new()).fails(), &["another topology or process is using"]);
    assert_says(&store().forget("count").unwrap_err(), &["another topology or process is using"]);
    assert_eq!((store().manifest().unwrap(), store().inspect().unwrap().last_batch), (before, 1));
    feeder.feed([2]).unwrap();
}
