//! Enters Storm Trident and Flink in a race. Their programs are in the Maven project `benches/jvm`.
//!
//! Each contender has a JVM of its own, which makes one run to warm up and then waits for its turns. It times each
//! run itself, from the first row to the last result, so that starting a cluster and deploying to it do not count.

mod input;
mod process;

use std::any::Any;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};

use self::input::{Events, Input};
use self::process::Jvm;
pub use self::process::build;
use crate::harness::{Engine, Entrant, Label, Options, Outcome, Style, TimedRun, peak_of_process};

/// The plain programs are so slow that they get only the start of the input: its rows divided by this number.
const CONTENDERS: [(Label, usize); 4] = [
    (Label { engine: Engine::Storm, style: Style::Plain, note: Some("1/10 of the input") }, 10),
    (Label { engine: Engine::Flink, style: Style::Plain, note: Some("1/4 of the input") }, 4),
    (Label { engine: Engine::Storm, style: Style::Tuned, note: None }, 1),
    (Label { engine: Engine::Flink, style: Style::Tuned, note: None }, 1),
];

/// A race's input, and a Rust contender that gives the right answer for any part of it.
pub struct Field<I: ?Sized + 'static> {
    pub input: &'static I,
    pub rows: usize,
    pub judge: Label,
    pub run: Rc<TimedRun<I>>,
}

/// The selected contenders for the current workload, warmed up. `field` is a [`Field`] of that workload's input.
pub fn entrants(options: &Options, field: &dyn Any) -> Result<Vec<Entrant>> {
    match options.workload {
        "word_count" => enter::<Path>(options, field, 0),
        "csv_sum" => enter::<Path>(options, field, 1),
        "window" => enter::<Events>(options, field, 0),
        _ => Ok(Vec::new()),
    }
}

fn enter<I: Input + ?Sized>(options: &Options, field: &dyn Any, header_rows: usize) -> Result<Vec<Entrant>> {
    let field: &Field<I> = field.downcast_ref().context("the workload's input is not what the JVM reads")?;
    let workers = options.workers.get();
    let selected = CONTENDERS.into_iter().filter(|(label, _)| options.selects_engine(label.engine));
    let entrant = |(label, divisor): (Label, usize)| {
        eprintln!("  {label}: warming up");
        let rows = field.rows.div_ceil(divisor);
        let folder = tempfile::tempdir()?;
        let start = field.input.start(header_rows + rows, folder.path())?;
        let expected = (field.run)(start, workers).digest;
        start.write_parts(header_rows, input::part_rows(rows, workers), &process::parts_in(&folder)?)?;

        let mut jvm = Jvm::start(label, options.workload, workers, folder)?;
        let mut run = move || -> Result<Outcome> {
            let (elapsed, lines) = jvm.run()?;
            Ok(Outcome { elapsed, peak_bytes: peak_of_process(jvm.id()), digest: I::digest(&lines)? })
        };
        run().with_context(|| format!("{label} failed"))?;
        Ok(Entrant { label, rows, expected: Some((field.judge, expected)), run: Box::new(run) })
    };
    selected.map(entrant).collect()
}
