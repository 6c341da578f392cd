//! The result table, in Markdown.

use super::contender::{Label, Style};
use super::{Engine, Measurement, Options};

/// A ratio column: each contender's speed over that of the fastest one that `includes` accepts.
struct Baseline {
    heading: &'static str,
    includes: fn(Label) -> bool,
}

const BASELINES: [Baseline; 5] = [
    Baseline {
        heading: "vs plain timely",
        includes: |label| label.engine == Engine::Timely && label.style == Style::Plain,
    },
    Baseline {
        heading: "vs best plain peer",
        includes: |label| label.engine.is_peer() && label.style == Style::Plain,
    },
    Baseline {
        heading: "vs best tuned peer",
        includes: |label| label.engine.is_peer() && label.style == Style::Tuned,
    },
    Baseline {
        heading: "vs plain Rust",
        includes: |label| label.engine == Engine::Hand && label.style == Style::Plain,
    },
    Baseline {
        heading: "vs hand-tuned",
        includes: |label| label.engine == Engine::Hand && label.style == Style::Tuned,
    },
];

impl Baseline {
    fn ratio(&self, measurement: &Measurement, field: &[Measurement]) -> String {
        field
            .iter()
            .filter(|other| (self.includes)(other.label))
            .map(|other| other.rows_per_second)
            .max_by(f64::total_cmp)
            .map_or("-".into(), |best| format!("{:.2}x", measurement.rows_per_second / best))
    }
}

pub fn print_table(options: &Options, results: &[(&str, Vec<Measurement>)]) {
    println!("Workers: {}. Best of {}.\n", options.workers, options.runs);
    let headings = BASELINES.map(|baseline| baseline.heading).join(" | ");
    println!("| Workload | Contender | Million rows/s | {headings} |");
    println!("| --- | --- | ---: |{}", " ---: |".repeat(BASELINES.len()));
    for (workload, field) in results {
        for measurement in field {
            let label = measurement.label;
            let millions = measurement.rows_per_second / 1e6;
            let decimals = if millions < 10.0 { 2 } else { 1 };
            let ratios = BASELINES.map(|baseline| baseline.ratio(measurement, field)).join(" | ");
            println!("| {workload} | {label} | {millions:.decimals$} | {ratios} |");
        }
    }
}
