//! A DRPC call that reads one word's count, after a pause of 1 ms each time: while the word count reads its file at full
//! speed, and after it has finished.

use std::path::Path;
use std::thread::sleep;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use trident::prelude::*;

use super::{Latencies, PERIOD};
use crate::harness::{Engine, Measurement, Options};
use crate::word_count::corpus;

const LINES: usize = 4_000_000;
/// Under load, for each run. The file is counted as often as that takes.
const CALLS: usize = 2000;
const IDLE_CALLS_PER_PASS: usize = 500;

fn count_words(path: &Path, function: &Drpc<Option<u64>>) -> Result<Topology<'static>> {
    let counts = State::new("counts");
    Ok(trident! {
        spout lines(line: String) = Lines::open(path)?;
        lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());

        spout requests(word: String) = function;
        requests.state_query(&counts, count = Get(word)).reply(count);
    })
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    if !options.selects_engine(Engine::Trident) {
        return Ok(Vec::new());
    }
    let lines = options.scaled(LINES);
    let path = corpus::cached(lines)?;
    let text = std::fs::read_to_string(&path)?;
    let word = text.split_ascii_whitespace().next().context("the corpus is empty")?;
    let expected = text.split_ascii_whitespace().filter(|&other| other == word).count() as u64;

    let (mut idle, mut loaded) = (Latencies::default(), Latencies::default());
    let (mut passes, mut seconds) = (0, 0.0);
    let calls = options.scaled(CALLS) * options.runs.get();
    while loaded.0.len() < calls {
        let function = Drpc::new("count");
        let running = count_words(&path, &function)?.parallelism(options.workers.get()).spawn()?;
        let call = |latencies: &mut Latencies| {
            // Catching up after a slow call would bury it under quick ones.
            sleep(PERIOD);
            let start = Instant::now();
            let rows = function.call(word)?;
            latencies.0.push(start.elapsed());
            anyhow::Ok(rows[0].unwrap_or(0))
        };
        let start = Instant::now();
        loop {
            call(&mut loaded)?;
            if running.metrics().operations[0].rows_in == lines as u64 {
                break;
            }
        }
        (passes, seconds) = (passes + 1, seconds + start.elapsed().as_secs_f64());
        while running.metrics().pending_batches > 0 {
            sleep(PERIOD);
        }
        for _ in 0..options.scaled(IDLE_CALLS_PER_PASS) {
            ensure!(call(&mut idle)? == expected, "the count is wrong");
        }
    }
    let millions = (passes * lines) as f64 / seconds / 1e6;
    println!("DRPC, one call at a time. Workers: {}.\n", options.workers);
    println!("| Topology | Calls | p50 µs | p99 µs |\n| --- | ---: | ---: | ---: |");
    println!("| idle | {} | {idle} |", idle.0.len());
    println!("| counting {millions:.1} million lines/s | {} | {loaded} |\n", loaded.0.len());
    Ok(Vec::new())
}
