//! The command line.

use std::num::NonZeroUsize;
use std::thread::available_parallelism;

use clap::Parser;

use super::Engine;

/// Compares Trident with timely, Renoir, DFIR, hand-tuned Rust, Storm Trident and Flink.
#[derive(Parser)]
pub struct Options {
    /// Run only the workloads whose names contain one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,

    /// Measure how long programs take to build, in place of how fast they run
    #[arg(long, conflicts_with_all = ["filters", "jvm", "scale", "workers"])]
    pub build_cost: bool,

    /// Also run Storm Trident and Flink on word_count, csv_sum and window; needs Maven and Java 17
    #[arg(long)]
    jvm: bool,

    /// Multiply the number of input rows by this
    #[arg(long, value_name = "F", default_value_t = 1.0, value_parser = parse_scale)]
    scale: f64,

    /// Run each contender this many times, and report its best
    #[arg(long, value_name = "N", default_value = "3")]
    pub runs: NonZeroUsize,

    /// Run only these engines (repeat, or separate with commas)
    #[arg(long, value_name = "ENGINE", value_delimiter = ',')]
    only: Vec<Engine>,

    /// Workers for each contender; by default, one for each core
    #[arg(long, value_name = "N", default_value_t = cores())]
    pub workers: NonZeroUsize,

    /// The workload that is being measured.
    #[arg(skip)]
    pub workload: &'static str,
}

impl Options {
    pub fn selects_workload(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }

    pub fn selects_engine(&self, engine: Engine) -> bool {
        self.only.contains(&engine) || self.only.is_empty() && (self.jvm || !Engine::ON_JVM.contains(&engine))
    }

    pub fn uses_jvm(&self) -> bool {
        Engine::ON_JVM.into_iter().any(|engine| self.selects_engine(engine))
    }

    /// A workload's full size under `--scale`, and never zero.
    pub fn scaled(&self, size: usize) -> usize {
        (size as f64 * self.scale).ceil() as usize
    }
}

fn cores() -> NonZeroUsize {
    available_parallelism().unwrap_or(NonZeroUsize::MIN)
}

fn parse_scale(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|scale: &f64| scale.is_finite() && *scale > 0.0)
        .ok_or("expected a number above zero")
}
