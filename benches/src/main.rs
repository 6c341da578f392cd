//! Runs the same workloads on Trident, its peers and hand-tuned Rust, and compares their speed.
//!
//! Each workload is a folder: `mod.rs` defines the input and the answer and lists the contenders,
//! and each other file holds one engine's programs.

mod build_cost;
mod engines;
mod harness;
mod jvm;
mod toolkit;

mod checkpoint;
mod cluster;
mod files;
mod join;
#[cfg(feature = "kafka")]
mod kafka;
mod keyed_sum;
mod latency;
mod nexmark;
mod scan;
mod sql;
mod wide;
mod window;
mod word_count;

use anyhow::{Result, ensure};
use clap::Parser;

use harness::{Measurement, Options};

type Workload = fn(&Options) -> Result<Vec<Measurement>>;

const WORKLOADS: &[(&str, Workload)] = &[
    ("word_count", word_count::measure),
    ("sum_1k_keys", keyed_sum::measure_few_keys),
    ("sum_2m_keys", keyed_sum::measure_many_keys),
    ("scan", scan::measure),
    ("window", window::measure),
    ("join", join::measure),
    ("nexmark_q0", nexmark::measure_q0),
    ("nexmark_q1", nexmark::measure_q1),
    ("nexmark_q2", nexmark::measure_q2),
    ("nexmark_q3", nexmark::measure_q3),
    ("nexmark_q4", nexmark::measure_q4),
    ("nexmark_q5", nexmark::measure_q5),
    ("nexmark_q6", nexmark::measure_q6),
    ("nexmark_q7", nexmark::measure_q7),
    ("nexmark_q8", nexmark::measure_q8),
];

fn main() -> Result<()> {
    let mut options = Options::parse();
    if options.build_cost {
        return build_cost::report(&options);
    }

    let groups = [
        WORKLOADS,
        checkpoint::WORKLOADS,
        cluster::WORKLOADS,
        files::WORKLOADS,
        latency::WORKLOADS,
        sql::WORKLOADS,
        wide::WORKLOADS,
        #[cfg(feature = "kafka")]
        kafka::WORKLOADS,
    ];
    let workloads = groups.concat();
    let names: Vec<_> = workloads.iter().map(|&(name, _)| name).collect();
    for filter in &options.filters {
        ensure!(
            names.iter().any(|name| name.contains(filter)),
            "no workload matches `{filter}`; choose from {}",
            names.join(", ")
        );
    }

    if options.uses_jvm() {
        jvm::build()?;
    }

    let mut results = Vec::new();
    for (name, measure) in workloads {
        if options.selects_workload(name) {
            eprintln!("{name}");
            options.workload = name;
            results.push((name, measure(&options)?));
        }
    }
    // What is no rate has been printed by its workload.
    results.retain(|(_, measured)| !measured.is_empty());
    if !results.is_empty() {
        harness::print_table(&options, &results);
    }
    Ok(())
}
