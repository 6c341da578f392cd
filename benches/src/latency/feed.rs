//! From an application's thread, through an exchange by key and a count for each key, to a sink, at 1,000 rows/s.
//!
//! A row's time runs from just before it is handed over until the sink has it. Each engine sleeps while it has
//! nothing to do, which its idle CPU shows. A `Feeder` makes the sender wait for each commit, so a stall counts once
//! there, and with the others for each row that it delays.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cpu_time::ProcessTime;

use super::{Latencies, PERIOD, renoir, timely, trident};
use crate::harness::{Engine, Measurement, Options};

const ROWS: usize = 3000;
/// These come first, and are not timed.
const WARM_UP: usize = 200;
const KEYS: u32 = 64;
const IDLE: Duration = Duration::from_millis(500);

/// A key, and when it was sent.
pub type Row = (u32, Duration);

/// Sends rows through the function that it is given, and returns when there are no more.
pub type Sender<'a> = &'a mut dyn FnMut(&mut dyn FnMut(Row));

/// Starts an engine on this many tasks, runs the sender, and ends the engine.
type Program = fn(usize, Sink, Sender<'_>);

const PROGRAMS: [(Engine, &str, Program); 4] = [
    (Engine::Timely, "", timely::run),
    (Engine::Renoir, "", renoir::run),
    (Engine::Trident, " (Inbox)", trident::with_inbox),
    (Engine::Trident, " (Feeder)", trident::with_feeder),
];

/// Keeps each row's place in the input, as its key and count tell it, with its latency.
#[derive(Clone)]
pub struct Sink {
    epoch: Instant,
    arrivals: Arc<Mutex<Vec<(usize, Duration)>>>,
}

impl Sink {
    pub fn take(&self, (key, sent): Row, count: u32) {
        let latency = self.epoch.elapsed() - sent;
        self.arrivals.lock().expect("no sink panics").push((((count - 1) * KEYS + key) as usize, latency));
    }
}

/// The process's CPU time, and the time in which it was spent.
#[derive(Default)]
struct Usage {
    cpu: Duration,
    elapsed: Duration,
}

impl Usage {
    fn during(&mut self, work: impl FnOnce()) {
        let (cpu, start) = (ProcessTime::now(), Instant::now());
        work();
        self.cpu += cpu.elapsed();
        self.elapsed += start.elapsed();
    }

    fn percent(&self) -> f64 {
        self.cpu.div_duration_f64(self.elapsed) * 100.0
    }
}

#[derive(Default)]
struct Tally {
    latencies: Latencies,
    fed: Usage,
    idle: Usage,
}

/// Counts from 0, one step each [`PERIOD`]. It sleeps in between, and catches up after a delay.
fn paced() -> impl Iterator<Item = u32> {
    let start = Instant::now();
    (0..).inspect(move |&step| std::thread::sleep((start + PERIOD * step).duration_since(Instant::now())))
}

fn run(program: Program, tasks: usize, rows: usize, tally: &mut Tally) -> Result<()> {
    let (epoch, arrivals) = (Instant::now(), Arc::new(Mutex::new(Vec::with_capacity(rows))));
    program(tasks, Sink { epoch, arrivals: arrivals.clone() }, &mut |send| {
        tally.fed.during(|| paced().take(rows).for_each(|row| send((row % KEYS, epoch.elapsed()))));
        tally.idle.during(|| std::thread::sleep(IDLE));
    });
    let arrivals = &mut *arrivals.lock().expect("no sink panics");
    arrivals.sort_unstable();
    ensure!(arrivals.iter().map(|&(row, _)| row).eq(0..rows), "the counts are wrong");
    tally.latencies.0.extend(arrivals[WARM_UP..].iter().map(|&(_, latency)| latency));
    Ok(())
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let programs = PROGRAMS.iter().filter(|(engine, ..)| options.selects_engine(*engine));
    let entries = [1, 2].into_iter().flat_map(|tasks| programs.clone().map(move |program| (tasks, program)));
    let mut entries: Vec<_> = entries.map(|entry| (entry, Tally::default())).collect();
    // The contenders take turns, so that a busy moment of the machine is not one's alone.
    for _ in 0..options.runs.get() {
        for ((tasks, (_, _, program)), tally) in &mut entries {
            run(*program, *tasks, WARM_UP + options.scaled(ROWS), tally)?;
        }
    }
    println!("Feed to sink at 1,000 rows/s. CPU is that of the process, in percent of one core.\n");
    println!("| Contender | Tasks | p50 µs | p99 µs | CPU, fed | CPU, idle |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for ((tasks, (engine, note, _)), Tally { latencies, fed, idle }) in entries {
        println!("| {engine}{note} | {tasks} | {latencies} | {:.2} | {:.2} |", fed.percent(), idle.percent());
    }
    println!();
    Ok(Vec::new())
}
