//! What a topology costs its process: allocations, memory, CPU time and threads. These are measured for the
//! whole process, so the tests have a binary of their own and take turns.

use std::alloc::System;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use trident::prelude::*;

#[path = "behaviour/support/deadline.rs"]
mod deadline;
#[path = "resources/windows.rs"]
mod windows;
use deadline::{Finish, deadline};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

const DISTINCT_WORDS: usize = 1000;

/// Ten words a line; every third word is too long to be packed into a key.
fn text(lines: usize) -> String {
    let word = |n: usize| format!("{}{n}", if n.is_multiple_of(3) { "extraordinarily-long-" } else { "w" });
    let line =
        |n: usize| Vec::from_iter((0..10).map(|at| word((n * 10 + at) % DISTINCT_WORDS))).join(" ") + "\n";
    String::from_iter((0..100).map(line)).repeat(lines / 100)
}

/// Asserts that counting `total` words stays within a budget that is far below one allocation for each line.
fn assert_no_allocation_per_row(lines: impl SpoutOf<String> + Send, total: u64) {
    const FOR_THE_RUN: usize = 500;
    /// Blocks have 2,000 lines or more.
    const PER_BLOCK: usize = 50;
    let counts = State::new("counts");
    let region = Region::new(ALLOCATOR);
    let report = trident! {
        spout lines(line: String) = lines;
        lines
            .each(word = |line| line.split_ascii_whitespace())
            .shuffle()
            .group_by(word)
            .persistent_aggregate(&counts, count = Count());
    }
    .parallelism(2)
    .succeeds();
    let calls = region.change().allocations + region.change().reallocations;
    assert_eq!((counts.len(), counts.snapshot().values().sum()), (DISTINCT_WORDS, total));
    let budget = FOR_THE_RUN + DISTINCT_WORDS + PER_BLOCK * report.rows as usize / 2000;
    assert!(calls <= budget, "{calls} allocations for {report:?}");
}

#[test]
fn word_count_allocates_per_block_and_distinct_word_and_never_per_row() {
    let _alone = alone();
    let text = text(100_000);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    assert_no_allocation_per_row(Lines::open(&file).unwrap(), 1_000_000);
    assert_no_allocation_per_row(&Vec::from_iter(text.lines()), 1_000_000);
    assert_no_allocation_per_row(FixedBatch::new(2000, text.lines()), 1_000_000);
}

fn live_bytes() -> isize {
    let stats = ALLOCATOR.stats();
    stats.bytes_allocated as isize - stats.bytes_deallocated as isize
}

/// Takes its time over each batch, and then reports the memory in use.
struct SlowSink(crossbeam_channel::Sender<isize>);

impl Sink<String> for SlowSink {
    fn write(&mut self, _: &mut Vec<String>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        std::thread::sleep(Duration::from_millis(10));
        Ok(self.0.send(live_bytes())?)
    }
}

fn assert_flat_memory(endless: impl SpoutOf<String> + Send + 'static) {
    let (before, (sender, samples)) = (live_bytes(), crossbeam_channel::unbounded());
    let handle = trident! {
        spout lines(line: String) = endless;
        lines.shuffle().partition_by(line).sink(SlowSink(sender));
    }
    .parallelism(2)
    .spawn()
    .unwrap();
    let [early, late] = [40, 80].map(|batches| samples.iter().take(batches).max().unwrap() - before);
    handle.stop();
    handle.wait().unwrap();
    assert!(late < early + early / 2 && late < 128 << 20, "{early} bytes at first, and then {late}");
}

#[test]
fn a_slow_sink_on_an_endless_spout_holds_memory_flat() {
    let (_alone, _deadline) = (alone(), deadline());
    let lines = || (0u64..).map(|n| n.to_string() + &"x".repeat(1000));
    assert_flat_memory(iter(lines()));
    assert_flat_memory(FixedBatch::new(1000, lines()));

    let inbox = Inbox::new();
    let spout = inbox.clone();
    let sender = std::thread::spawn(move || lines().try_for_each(|line| inbox.send(line)));
    assert_flat_memory(spout);
    assert!(sender.join().unwrap().is_err());
}

#[cfg(target_os = "linux")]
mod threads {
    use super::*;

    /// The text of `/proc/self/task/*/{file}` for each thread of a topology.
    fn of_each_thread(file: &str) -> Vec<String> {
        let read = |task: std::path::PathBuf| {
            let name = std::fs::read_to_string(task.join("comm")).ok()?;
            name.starts_with("tri").then(|| std::fs::read_to_string(task.join(file)).ok())?
        };
        std::fs::read_dir("/proc/self/task").unwrap().filter_map(|task| read(task.ok()?.path())).collect()
    }

    /// In hundredths of a second: the 14th and 15th fields of `stat`.
    fn cpu_time() -> u64 {
        let ticks =
            |stat: &String| stat.split(' ').skip(13).take(2).map(|n| n.parse::<u64>().unwrap()).sum::<u64>();
        of_each_thread("stat").iter().map(ticks).sum()
    }

    struct Silent;

    impl Spout for Silent {
        type Row = u32;
        type Emits = Records;

        fn next(&mut self, _: &mut Emitter<u32>) -> Result<Next, BoxError> {
            Ok(Next::Idle)
        }
    }

    #[test]
    fn an_idle_topology_uses_no_cpu() {
        let (_alone, _deadline) = (alone(), deadline());
        let (feeder, inbox, counts) = (Feeder::new(), Inbox::<u32>::new(), State::new("counts"));
        let (_sender, receiver) = crossbeam_channel::bounded::<u32>(1);
        let handle = trident! {
            spout a(n: u32) = &feeder;
            spout b(n: u32) = &inbox;
            spout c(n: u32) = receiver;
            spout d(n: u32) = Silent;
            a.merge(b).merge(c).merge(d).group_by(n).persistent_aggregate(&counts, count = Count());
        }
        .parallelism(4)
        .spawn()
        .unwrap();
        feeder.feed(0..100).unwrap();
        assert!(!of_each_thread("stat").is_empty());

        let before = cpu_time();
        std::thread::sleep(Duration::from_secs(1));
        let used = cpu_time() - before;
        assert!(used <= 2, "{used}% of a core");
        handle.stop();
        assert_eq!(handle.wait().unwrap().batches, 1);
    }

    #[test]
    fn open_windows_and_expiries_use_no_cpu_while_they_wait() {
        const YEARS: Duration = Duration::from_secs(100_000_000);
        let (_alone, _deadline) = (alone(), deadline());
        let (feeders, seen) = ([Feeder::new(), Feeder::new()], State::new("seen").ttl(YEARS));
        let handle = trident! {
            spout events(at: Millis) = partitions(&feeders);
            let (timely, _) = events.event_time(at, Lateness::new(Duration::ZERO).idle_after(Duration::from_millis(1)));
            timely.tumbling_window(Duration::from_secs(1)).aggregate(n = Count()).peek(|| ());
            events.clock_time().group_by(at).session_window(YEARS).aggregate(n = Count()).peek(|| ());
            events.persistent_aggregate(&seen, n = Count());
        }
        .parallelism(4)
        .spawn()
        .unwrap();
        feeders[0].feed((0..100).map(Millis)).unwrap();

        let before = cpu_time();
        std::thread::sleep(Duration::from_secs(1));
        let used = cpu_time() - before;
        assert!(used <= 2, "{used}% of a core");
        handle.stop();
        assert_eq!(handle.wait().unwrap().rows, 100);
    }

    fn busy(bad_row: u32) -> Topology<'static> {
        trident!(move {
            spout numbers(n: u32) = partitions([iter(0..50_000), iter(50_000..100_000)]);
            numbers.shuffle().peek(|n| assert_ne!(n, bad_row)).partition_by(n).peek(|| ());
        })
        .parallelism(4)
    }

    /// The kernel may list a thread for a moment after it has been joined.
    #[track_caller]
    fn assert_no_thread_is_left() {
        for _ in 0..100 {
            if of_each_thread("comm").is_empty() {
                return;
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        panic!("threads are left: {:?}", of_each_thread("comm"));
    }

    #[test]
    fn no_thread_is_left_however_a_run_ends() {
        let (_alone, _deadline) = (alone(), deadline());
        assert_eq!(busy(u32::MAX).succeeds().rows, 100_000);
        assert_no_thread_is_left();
        assert!(busy(60_000).fails().is_panic());
        assert_no_thread_is_left();
        drop(busy(u32::MAX).spawn().unwrap());
        assert_no_thread_is_left();
    }
}

/// Notes the most memory that is in use at any of its batches.
struct Gauge<'a>(&'a mut isize);

impl Sink<u64> for Gauge<'_> {
    fn write(&mut self, _: &mut Vec<u64>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(*self.0 = live_bytes().max(*self.0))
    }
}

#[test]
fn a_sink_of_whole_batches_takes_the_memory_of_a_few() {
    const BATCH_BYTES: isize = 2 * 131_072 * 8;
    let _alone = alone();
    let numbers = Vec::from_iter(0..8_000_000_u64);
    let (before, mut most) = (live_bytes(), 0);
    trident! {
        spout numbers(n: u64) = &numbers;
        numbers.sink(Gauge(&mut most));
    }
    .parallelism(2)
    .succeeds();
    // The batch as parcels, the same in one piece, and half of the next.
    assert!((BATCH_BYTES..4 * BATCH_BYTES).contains(&(most - before)), "{} bytes", most - before);
}
