//! How long `State::get` takes: alone, and while a topology keeps every core busy. Speed is in calls.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use trident::prelude::*;

use super::recovery;
use super::word_count::{Counts, count, input};
use crate::harness::{Contender, Engine, Measurement, Options, race};

const MANY_KEYS: usize = 2_000_000;
const CALLS: usize = 5_000_000;
/// Between two calls under load.
const PAUSE: Duration = Duration::from_micros(200);

/// A call that waits also holds up those that were due meanwhile, so they count with the rest of its wait.
fn call_until(is_over: impl Fn() -> bool, counts: &Counts, words: &[String], latencies: &mut Vec<Duration>) {
    for word in words.iter().cycle().take_while(|_| !is_over()) {
        let start = Instant::now();
        black_box(counts.get(word.as_str()));
        latencies.extend(std::iter::successors(Some(start.elapsed()), |wait| wait.checked_sub(PAUSE)));
        std::thread::sleep(PAUSE);
    }
}

/// Prints the latency of calls for `keys` while `load` writes the state.
fn report(
    options: &Options,
    name: &str,
    keys: &[String],
    load: impl Fn(&Counts) -> Result<()> + Sync,
) -> Result<()> {
    let mut latencies = Vec::new();
    for _ in 0..options.runs.get() {
        let counts = State::new("counts");
        std::thread::scope(|scope| {
            let load = scope.spawn(|| load(&counts));
            call_until(|| load.is_finished(), &counts, keys, &mut latencies);
            load.join().expect("the topology does not panic")
        })?;
    }
    latencies.sort();
    let at = |percent| {
        latencies.get(latencies.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default()
    };
    let ([p50, p99, most], calls) = ([50, 99, 100].map(at), latencies.len());
    println!(
        "get under full load, {name}: p50 {p50:.1?}, p99 {p99:.1?}, at most {most:.1?}, of {calls} calls"
    );
    Ok(())
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let ((path, _), workers, counts) = (input(options)?, options.workers.get(), State::new("counts"));
    count(path, workers, true, &counts)?;
    let start = Instant::now();
    let snapshot = counts.snapshot();
    println!("snapshot: {:.0?} a key", start.elapsed().div_f64(snapshot.len() as f64));
    let words: &[String] = Vec::leak(snapshot.into_keys().collect());

    report(options, "word count", words, |counts| count(path, workers, true, counts))?;
    let keys = options.scaled(MANY_KEYS);
    let users = Vec::from_iter((0..keys).step_by(97).map(|user| format!("user-{user}")));
    report(options, &format!("{keys} keys"), &users, |visits| {
        let folder = tempfile::tempdir_in(path.with_file_name(""))?;
        recovery::count(
            Box::new(Sqlite::open(folder.path().join("state.db"))?),
            5 * keys,
            keys,
            workers,
            visits,
        )
    })?;

    let calls = options.scaled(CALLS);
    let program = move |words: &[String], _| {
        let start = Instant::now();
        let found = words.iter().cycle().take(calls).filter_map(|word| counts.get(word.as_str())).count();
        println!("get, uncontended: {:.0?} a call", start.elapsed().div_f64(calls as f64));
        assert_eq!(found, calls);
        [found]
    };
    race(options, words, calls, vec![Contender::plain(Engine::Trident, program).note("one thread")])
}
