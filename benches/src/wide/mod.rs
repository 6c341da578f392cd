//! Trident alone, on every kind of operation and on awkward inputs. It shows what a second task brings, what 64 cost,
//! and whether time and memory grow as the input does.

mod cases;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::cases::{CASES, Input};
use crate::harness::{Growth, Measurement, Options};

pub const WORKLOADS: &[(&str, crate::Workload)] = &[("wide", measure)];

fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let input: &Input = Box::leak(Box::new(Input::new(options.scaled(cases::MOST_ROWS))));
    println!(
        "| Case | Rows | 1 task, rows/s | 2 tasks | 64 tasks | Time for 10x the rows | Peak MB at 1x, 10x |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    for &(name, rows, run) in CASES {
        let rows = options.scaled(rows);
        let best = |rows, tasks| -> Result<(f64, u64)> {
            let (mut time, mut peak) = (Duration::MAX, 0);
            for _ in 0..options.runs.get() {
                let (growth, start) = (Growth::start(), Instant::now());
                run(input, rows, tasks)?;
                time = time.min(start.elapsed());
                peak = peak.max(growth.and_then(Growth::peak).unwrap_or(0));
            }
            Ok((time.as_secs_f64(), peak / 1_000_000))
        };
        let ((one, _), (two, large), (many, _)) = (best(rows, 1)?, best(rows, 2)?, best(rows, 64)?);
        let (tenth, small) = best(rows / 10, 2)?;
        println!(
            "| {name} | {rows} | {:.3} M | {:.2}x | {:.2}x | {:.1}x | {small}, {large} |",
            rows as f64 / one / 1e6,
            one / two,
            one / many,
            two / tenth
        );
    }
    Ok(Vec::new())
}
