//! `tests/checkpoint/format-1` is a checkpoint, with its output file, that every release must go on from.
//!
//! It has every kind of record, window layout and position in `docs/checkpoint-format.md`, and two outboxes that
//! were not delivered. It is never written again. For a new format, a new folder is written by
//! `TRIDENT_FIXTURE=tests/checkpoint/format-N cargo test --test checkpoint -- a_new_fixture`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use trident::prelude::*;

use crate::support::{Output, Script, assert_says, deadline, millis, sorted};

/// A key, a time and a text.
type Row = (&'static str, i64, String);

/// The long text of the first batch makes the second a snapshot, and is gone by then. The third is stored as
/// changes. The last is the later run's.
fn batches() -> [Vec<Row>; 4] {
    let rows = |rows: &[(&'static str, i64)]| {
        Vec::from_iter(rows.iter().map(|&(key, at)| (key, at, format!("{key}{at}"))))
    };
    [
        vec![("a", 0, "!".repeat(70_000)), ("a", 1, "!".repeat(70_000))],
        rows(&[("a", 100), ("a", 112), ("b", 101), ("a", 113), ("a", 108), ("a", 126), ("c", 121)]),
        [rows(&[("b", 124), ("c", 125)]), rows(&[("a", 127); 40])].concat(),
        rows(&[("a", 129), ("b", 122), ("late", 119), ("c", 131), ("d", 190)]),
    ]
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
enum Value {
    Nothing,
    Numbers(u128, i64, f32, f64),
    Others { flags: (bool, bool), unit: Option<()>, none: Option<u8>, bytes: std::ffi::CString, long: String },
    Map(BTreeMap<u8, char>),
}

fn values() -> Vec<Value> {
    let (bytes, long) = (c"raw".into(), "long ".repeat(13));
    vec![
        Value::Nothing,
        Value::Numbers(u128::MAX, -300, 0.5, -1.5),
        Value::Others { flags: (true, false), unit: Some(()), none: None, bytes, long },
        Value::Map([(1, 'é')].into()),
    ]
}

struct Run {
    feeder: Feeder<Row>,
    clock: ManualClock,
    handle: Handle,
    /// Gives the contents of every state.
    states: Box<dyn Fn() -> String>,
}

/// Starts in `folder`, and waits for the spouts that end. They have `len` rows each, but `ended` has one.
fn start(folder: &Path, store: Option<Sqlite>, len: u64, tasks: usize, typed: Output<(String, i64)>) -> Run {
    let (input, output) = (folder.join("in.txt"), folder.join("out.txt"));
    fs::write(&input, "line\n".repeat(len as usize)).unwrap();
    let (feeder, clock) = (Feeder::new(), ManualClock::new(UNIX_EPOCH + Duration::from_secs(1)));
    let (read, lists, kept) = (State::new("read"), State::new("lists"), State::new("kept"));
    let (recent, turns) = (State::new("recent").ttl(millis(100)), State::<String, Vec<Value>>::new("turns"));
    let topology = trident!(move {
        checkpoint store;
        spout rows(key: String, ms: i64, text: String) = &feeder;
        spout lines(line: String) = Lines::open(&input).unwrap();
        spout counted(n: u64) = iter(0..len).resumable();
        spout own(n: u64) = Script::new(vec![vec![0]; len as usize]);
        spout ended(n: i64) = FixedBatch::new(1, [7]).resumable();

        lines.map(n = || 0u64).merge(counted).merge(own).persistent_aggregate(&read, count = Count());
        let (once, _) = ended.with(at = |n| Millis(n)).event_time(at, millis(0));
        let ended_all = once.whole_input().aggregate(all = Sum(n)).name("ended all").map(out = |all| format!("ended {all}")).per_batch();
        let ended_rows = once.tumbling_window(Rows(2)).name("ended rows").aggregate(c = Count()).map(out = |c| format!("rows {c}")).per_batch();
        let ended_time = once.tumbling_window(millis(10)).name("ended time").aggregate(c = Count()).map(out = |c| format!("time {c}")).per_batch();

        let (timely, late) = rows.with(at = |ms| Millis(ms)).event_time(at, millis(5));
        let keyed = timely.group_by(key);
        keyed.persistent_aggregate(&lists, all = Collect(ms));
        keyed.persistent_aggregate(&kept, last = Last(text));
        keyed.persistent_aggregate(&recent, mean = Mean(ms));
        keyed.scan(&turns, some = |slot| Some(std::mem::replace(slot, slot.is_none().then(values)).is_some()));
        rows.filter(|ms| ms == 124 || ms == 190).project(key, ms).sink(typed);

        let tumbling = keyed.tumbling_window(millis(20)).name("tumbling").aggregate(x = Max(text), n = CountDistinct(ms))
            .map(out = |x, n| format!("tumbling {x:.4} {n}")).per_batch();
        let sliding = keyed.sliding_window(millis(40), millis(10)).name("sliding").aggregate(x = Last(text), sum = Sum(ms))
            .map(out = |x, sum| format!("sliding {x:.4} {sum}")).per_batch();
        let folded = keyed.sliding_window(millis(40), millis(20)).name("folded").aggregate(x = fold(0usize, |x, text| x * 2 + text.len()))
            .map(out = |key, x| format!("folded {key} {x}")).per_batch();
        let sessions = keyed.session_window(millis(20)).name("sessions");
        let commuting = sessions.aggregate(x = Min(text)).map(out = |x| format!("commuting {x:.4}")).per_batch();
        let ordered = sessions.max_by(text).ungroup().map(out = |text, ms| format!("ordered {text:.4} {ms}")).per_batch();
        let by_three = keyed.tumbling_window(Rows(3)).name("by three").aggregate(x = First(text)).map(out = |x| format!("by three {x:.4}")).per_batch();
        let last_three = keyed.sliding_window(Rows(3), Rows(2)).name("last three");
        let merged = last_three.aggregate(x = First(text)).map(out = |x| format!("merged {x:.4}")).per_batch();
        let listed = last_three.sort_by(desc(text)).take(1).ungroup().map(out = |text| format!("listed {text:.4}")).per_batch();
        let all = keyed.whole_input().name("all");
        let all_last = all.aggregate(x = Last(text)).map(out = |x| format!("all {x:.4}")).per_batch();
        let all_folded = all.aggregate(x = fold(0usize, |x, text| x + text.len())).map(out = |x| format!("length {x}")).per_batch();

        let others = timely.filter(|ms| ms != 127).map((code, other) = |key, ms, text| ((ms != 125).then(|| key.to_owned()), text));
        let other_windows = others.tumbling_window(millis(20));
        let small = others.filter(|other| other.len() == 4 && other < "b").whole_input();
        let windowed = timely.tumbling_window(millis(20)).join(other_windows, key == code).name("windowed")
            .map(out = |ms, other| format!("windowed {ms} {other:.4}")).per_batch();
        let within = timely.outer_join(others, key == code).within(millis(15)).name("within")
            .map(out = |ms, other| format!("within {ms:?} {:.4}", other.unwrap_or("none"))).per_batch();
        let looked_up = timely.filter(|ms| ms == 129 || ms == 131).map(code2 = |key| if key == "a" { "c" } else { "b" })
            .lookup(others, code2 == code).name("lookup").map(out = |other| format!("lookup {other:?}")).per_batch();
        let everything = timely.filter(|ms| ms == 100 || ms == 129).whole_input().join(small, key == code).name("everything")
            .map(out = |ms, other| format!("everything {ms} {other}")).per_batch();
        let clocked = rows.clock_time().tumbling_window(millis(500)).name("clocked").aggregate(n = Count()).map(out = |n| format!("clocked {n}")).per_batch();

        late.map(out = |ms| format!("late {ms}")).per_batch().merge(ended_all).merge(ended_rows).merge(ended_time)
            .merge(tumbling).merge(sliding).merge(folded).merge(commuting).merge(ordered).merge(by_three).merge(merged)
            .merge(listed).merge(all_last).merge(all_folded).merge(windowed).merge(within).merge(looked_up)
            .merge(everything).merge(clocked).sink(Lines::create(&output));
    });
    let handle = topology.parallelism(tasks).clock(&clock).spawn().unwrap();
    while read.get(()) != Some(3 * len) || !fs::read_to_string(&output).unwrap().contains("ended 7") {
        assert!(!handle.is_finished(), "{:?}", handle.wait());
        std::thread::sleep(millis(1));
    }
    let states = Box::new(move || {
        let (turns, means) = (BTreeMap::from_iter(turns.snapshot()), BTreeMap::from_iter(recent.snapshot()));
        format!("{:?}", (sorted(lists.snapshot()), sorted(kept.snapshot()), turns, means))
    });
    Run { feeder, clock, handle, states }
}

impl Run {
    /// The clock moves by 60 ms before each, so that one key's `ttl` runs out with the last.
    fn feed(&self, batches: &[Vec<Row>]) -> trident::Result<()> {
        batches.iter().try_for_each(|batch| {
            self.clock.advance(millis(60));
            self.feeder.feed(batch.clone())
        })
    }

    /// The states, and the lines of output.
    fn finish(self, folder: &Path) -> (String, Vec<String>) {
        self.handle.drain();
        self.handle.wait().unwrap();
        (
            (self.states)(),
            sorted(fs::read_to_string(folder.join("out.txt")).unwrap().lines().map(str::to_owned)),
        )
    }
}

fn store(folder: &Path) -> Option<Sqlite> {
    Some(Sqlite::open(folder.join("state.db")).unwrap())
}

const FILES: [&str; 2] = ["state.db", "out.txt"];

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for name in FILES {
        fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

fn assert_goes_on_from(fixture: &Path) {
    let (folder, plain) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let uninterrupted = start(plain.path(), None, 2, 1, Output::default());
    uninterrupted.feed(&batches()).unwrap();

    let (folder, typed) = (folder.path(), Output::default());
    copy(fixture, folder);
    let stored = store(folder).unwrap().inspect().unwrap();
    assert!(stored.sinks.len() == 2 && stored.sinks.values().all(|sink| sink.undelivered_bytes > 0));
    let later = start(folder, store(folder), 2, 3, typed.clone());
    later.clock.advance(millis(180));
    later.feed(&batches()[3..]).unwrap();
    assert_eq!(later.finish(folder), uninterrupted.finish(plain.path()));
    assert_eq!(typed.rows(), [("b".into(), 124), ("d".into(), 190)]);
}

#[test]
fn a_checkpoint_of_format_1_goes_on() {
    let _deadline = deadline();
    assert_goes_on_from(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoint/format-1"));
}

#[test]
fn a_new_fixture_goes_on() {
    let (_deadline, folder) = (deadline(), tempfile::tempdir().unwrap());
    let folder = folder.path();
    let first = start(folder, store(folder), 1, 2, Output::default().down());
    first.feed(&batches()[..3]).unwrap();
    assert_says(&first.handle.wait().unwrap_err(), &[Output::<()>::DOWN]);
    // SQLite would keep the pages of the long text.
    rusqlite::Connection::open(folder.join("state.db")).unwrap().execute_batch("VACUUM").unwrap();
    assert_goes_on_from(folder);
    std::env::var_os("TRIDENT_FIXTURE").map(PathBuf::from).inspect(|target| copy(folder, target));
}
