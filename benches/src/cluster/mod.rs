//! Several processes on loopback: their speed beside the same job written directly on timely, and what each added
//! process costs. A process is this executable, started again. It needs Linux.

mod jobs;
mod network;
mod node;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use self::jobs::Job;
pub use self::network::timely_allocators;
use self::node::{Launch, serve_if_asked};
use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::share::Share;
use crate::word_count::{LINES, WordCount, corpus, reading};

pub const WORKLOADS: &[(&str, crate::Workload)] =
    &[("cluster_word_count", word_count), ("cluster_costs", costs)];

const MOST_PROCESSES: usize = 4;
const TINY_BATCHES: usize = 5_000;

/// Two processes share the workers. Starting them and connecting them are timed.
fn word_count(options: &Options) -> Result<Vec<Measurement>> {
    serve_if_asked()?;
    let lines = options.scaled(LINES);
    let path = Box::leak(corpus::cached(lines)?.into_boxed_path());
    split(path, 2)?;
    let on_two = |job| {
        move |path: &Path, workers: usize| {
            let nodes = Launch { job, path, processes: 2, threads: workers.div_ceil(2) }.run();
            nodes.expect("the processes run").into_iter().flat_map(node::Node::answer)
        }
    };
    let contenders: Vec<Contender<Path, WordCount>> = vec![
        Contender::plain(Engine::Timely, on_two(Job::PlainTimely)),
        Contender::tuned(Engine::Timely, on_two(Job::TunedTimely)),
        Contender::plain(Engine::Trident, on_two(Job::Words)).note("words"),
        Contender::plain(Engine::Trident, on_two(Job::WordsAtTheEnd)).note("words, whole_input"),
    ];
    race(options, &*path, lines, contenders)
}

/// Prints its own table, since these are no rates. Bytes are all that crossed loopback, so other traffic counts too.
fn costs(options: &Options) -> Result<Vec<Measurement>> {
    if !options.selects_engine(Engine::Trident) {
        return Ok(Vec::new());
    }
    let (lines, batches) = (options.scaled(LINES), options.scaled(TINY_BATCHES));
    let path = &corpus::cached(lines)?;
    println!(
        "| Job | Processes | Bytes sent per row | µs per row | CPU µs per row: process 0, most in another | Peak MB: process 0, most in another |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (name, job, rows, total) in [
        ("word count", Job::Words, lines, lines * corpus::WORDS_PER_LINE),
        ("a key for each line", Job::Lines, lines, lines),
        ("shuffle", Job::Shuffle, lines, lines),
        ("batches of one row", Job::TinyBatches(batches), batches, batches),
    ] {
        for processes in 1..=MOST_PROCESSES {
            split(path, processes)?;
            let (bytes_before, start) = (loopback_bytes()?, Instant::now());
            let nodes = Launch { job, path, processes, threads: 1 }.run()?;
            let [bytes, micros] = [loopback_bytes()? - bytes_before, start.elapsed().as_micros() as u64]
                .map(|amount| amount as f64 / rows as f64);
            let show = |figure: &dyn Fn(&node::Node) -> f64, decimals| {
                let most = nodes[1..].iter().map(figure).max_by(f64::total_cmp);
                format!(
                    "{:.decimals$}, {}",
                    figure(&nodes[0]),
                    most.map_or("-".into(), |it| format!("{it:.decimals$}"))
                )
            };
            let cpu = show(&|node| node.cpu_seconds * 1e6 / rows as f64, 2);
            let memory = show(&|node| node.peak_bytes / 1e6, 0);
            let counted: u64 = nodes.into_iter().flat_map(node::Node::answer).map(|(_, count)| count).sum();
            ensure!(
                counted == total as u64,
                "{name} on {processes} processes counted {counted}, not {total}"
            );
            println!("| {name} | {processes} | {bytes:.1} | {micros:.2} | {cpu} | {memory} |");
        }
    }
    println!();
    Ok(Vec::new())
}

/// Writes each process's share of the corpus to a file of its own, unless that has been done.
fn split(corpus: &Path, processes: usize) -> Result<()> {
    for (index, path) in jobs::parts(corpus, processes).enumerate().filter(|(_, path)| !path.exists()) {
        let partial = path.with_extension("partial");
        let mut file = BufWriter::new(File::create(&partial)?);
        reading::blocks(corpus, Share { index, workers: processes })
            .try_for_each(|block| file.write_all(&block))?;
        file.into_inner()?.sync_all()?;
        fs::rename(partial, path)?;
    }
    Ok(())
}

/// With the headers of TCP and IP.
fn loopback_bytes() -> Result<u64> {
    let devices = fs::read_to_string("/proc/net/dev")?;
    let counters = devices.lines().find_map(|line| line.trim_start().strip_prefix("lo:")).unwrap_or_default();
    Ok(counters.split_whitespace().next().unwrap_or_default().parse()?)
}
