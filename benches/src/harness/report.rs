//! The result table, in Markdown.

use super::contender::{Label, Style};
use super::{Engine, Measurement, Options};

/// A ratio column: each contender's speed over that of the fastest one that `includes` accepts.
struct Baseline {
    heading: &'static str,
    includes: fn(Label) -> bool,
}

const BASELINES: [Baseline; 7] = [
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
    Baseline {
        heading: "vs plain Storm",
        includes: |label| label.engine == Engine::Storm && label.style == Style::Plain,
    },
    Baseline {
        heading: "vs plain Flink",
        includes: |label| label.engine == Engine::Flink && label.style == Style::Plain,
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
    let took_part = |baseline: &&Baseline| {
        results.iter().flat_map(|(_, field)| field).any(|measurement| (baseline.includes)(measurement.label))
    };
    let baselines = Vec::from_iter(BASELINES.iter().filter(took_part));
    let headings = String::from_iter(baselines.iter().map(|baseline| format!(" {} |", baseline.heading)));
    println!("| Workload | Contender | Million rows/s | Peak MB |{headings}");
    println!("| --- | --- | ---: | ---: |{}", " ---: |".repeat(baselines.len()));
    for (workload, field) in results {
        for measurement in field {
            let label = measurement.label;
            let millions = measurement.rows_per_second / 1e6;
            let decimals = if millions < 1.0 {
                3
            } else if millions < 10.0 {
                2
            } else {
                1
            };
            let peak =
                measurement.peak_bytes.map_or("-".into(), |bytes| format!("{:.1}", bytes as f64 / 1e6));
            let ratios = String::from_iter(
                baselines.iter().map(|baseline| format!(" {} |", baseline.ratio(measurement, field))),
            );
            println!("| {workload} | {label} | {millions:.decimals$} | {peak} |{ratios}");
        }
    }
    println!(
        "\nPeak MB: for Storm and Flink, the whole JVM, with any input that it holds. For the rest, the growth of \
         this process during a run; that is a lower bound, since glibc cannot give back all pages of earlier runs."
    );
}
