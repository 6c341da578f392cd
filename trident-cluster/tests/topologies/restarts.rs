//! A checkpoint goes on with any number of processes.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use crate::support::*;

/// The first `count` processes of the group, if this is one of them.
fn first(count: usize) -> Option<Cluster> {
    let Ok(hosts) = env::var("TRIDENT_HOSTS") else { return Some(cluster()) };
    // With ports of their own, those that wait for the next round do not call in on this one.
    let hosts = hosts.split(',').take(count).map(|host| host.replace("127.0.0.1:1", "127.0.0.1:2"));
    (process() < count).then(|| Cluster::new(hosts, process()).unwrap())
}

const FILES: u64 = 4;
const KEYS: u64 = 23;

/// Row `n` is in file `n % FILES`, and happens at millisecond `n`.
fn append(folder: &Path, rows: std::ops::Range<u64>) {
    for n in rows {
        let path = folder.join(format!("{}.txt", n % FILES));
        writeln!(fs::File::options().create(true).append(true).open(path).unwrap(), "{n}").unwrap();
    }
}

#[derive(Default)]
struct Results {
    windows: Vec<(u64, u64, Millis)>,
    pairs: Vec<(u64, u64)>,
    previous: Vec<(u64, Option<u64>)>,
}

/// Returns this process's share of the sums.
fn run(
    cluster: Cluster,
    folder: &Path,
    results: &mut Results,
    is_last: bool,
    tasks: usize,
) -> HashMap<u64, u64> {
    let (sums, last) = (State::new("sums"), State::new("last"));
    let files = (0..FILES).map(|file| Lines::open(folder.join(format!("{file}.txt"))).unwrap());
    let topology = trident! {
        cluster cluster;
        checkpoint Sqlite::open(folder.join("state.db")).unwrap();
        spout lines(line: String) = partitions(files);
        let rows = lines.map(n = |line| line.parse::<u64>())?.with((key, at) = |n| (n % KEYS, Millis(n as i64)));
        let (rows, _) = rows.event_time(at, Duration::ZERO);

        rows.group_by(key).persistent_aggregate(&sums, sum = Sum(n));
        let lanes = rows.with(lane = |n| n % (FILES * 5)).group_by(lane);
        lanes.scan(&last, before = |slot, n| [slot.replace(n)]).project(n, before).sink(&mut results.previous);
        rows.sliding_window(Duration::from_millis(200), Duration::from_millis(100))
            .name("windows")
            .group_by(key)
            .aggregate(sum = Sum(n))
            .project(key, sum, window_end)
            .sink(&mut results.windows);
        let others = rows.project(other = n, key);
        let pairs = rows.join(others, key).within(Duration::from_millis(KEYS)).name("pairs");
        pairs.filter(|n, other| n < other).project(n, other).sink(&mut results.pairs);
    }
    .parallelism(tasks);
    if is_last { topology.run() } else { topology.run_available() }.unwrap();
    sums.local().snapshot()
}

#[test]
fn states_windows_and_joins_go_on_with_another_number_of_processes_and_tasks() {
    let (folder, _guard) = folder("restarts");
    let (mut results, mut rows) = (Results::default(), 0);
    let rounds = [(3, 3), (2, 5), (1, 2), (3, 7), (3, 1), (2, 2)];
    for (round, (count, tasks)) in rounds.into_iter().enumerate() {
        if leads() {
            append(&folder, rows..rows + 330);
        }
        rows += 330;
        meet();
        let is_last = round + 1 == rounds.len();
        let share = first(count).map(|cluster| run(cluster, &folder, &mut results, is_last, tasks));
        let held = gather(share.into_iter().flatten().map(|entry| format!("{entry:?}")).collect());
        let sum = |key| (key..rows).step_by(KEYS as usize).sum::<u64>();
        assert_sunk(sorted(held), sorted((0..KEYS).map(|key| format!("{:?}", (key, sum(key))))));
    }

    let mut windows = BTreeMap::<_, u64>::new();
    for (n, later) in (0..rows).flat_map(|n| [(n, 100), (n, 200)]) {
        *windows.entry((n % KEYS, Millis((n / 100 * 100 + later) as i64))).or_default() += n;
    }
    assert_sunk(
        sorted(results.windows),
        sorted(windows.into_iter().map(|((key, end), sum)| (key, sum, end))),
    );
    assert_sunk(sorted(results.pairs), (KEYS..rows).map(|n| (n - KEYS, n)));
    assert_sunk(sorted(results.previous), (0..rows).map(|n| (n, n.checked_sub(FILES * 5))));
}

#[test]
fn a_failure_in_one_process_commits_nothing_of_its_batch_anywhere() {
    let (folder, _guard) = folder("failures");
    let output = folder.join("counts.txt");
    // Each round's number of processes, and the row that fails in it.
    for (count, fatal) in [(3, 139), (2, 277), (3, 290), (1, 455), (3, 600)] {
        if let Some(cluster) = first(count) {
            let outcome = trident! {
                cluster cluster;
                checkpoint Sqlite::open(folder.join("state.db")).unwrap();
                spout numbers(n: u64) = FixedBatch::new(20, 0..600).resumable();
                numbers
                    .shuffle()
                    .with(key = |n| if n == fatal { Err("fatal") } else { Ok(n % 20) })?
                    .group_by(key)
                    .persistent_aggregate(&State::new("counts"), count = Count())
                    .map(line = |key, count| format!("{key} {count}"))
                    .sink(Lines::create(&output));
            }
            .run();
            assert_eq!(outcome.is_ok(), fatal == 600, "{outcome:?}");
        }
        meet();
    }
    let expected = (0..20).flat_map(|key| (1..=30).map(move |count| format!("{key} {count}")));
    assert_eq!(sorted(fs::read_to_string(output).unwrap().lines().map(String::from)), sorted(expected));
}
