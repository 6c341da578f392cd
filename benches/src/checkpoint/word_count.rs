//! Word count with and without a checkpoint. Speed is in lines.

use std::path::Path;

use anyhow::Result;
use trident::prelude::*;

use crate::engines::trident::rows_of;
use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::word_count::corpus;

const LINES: usize = 4_000_000;

pub type Counts = State<String, u64>;

/// The corpus, and how many lines it has.
pub fn input(options: &Options) -> Result<(&'static Path, usize)> {
    let lines = options.scaled(LINES);
    Ok((Box::leak(corpus::cached(lines)?.into_boxed_path()), lines))
}

/// The store lies beside the corpus, because the temporary folder may be in memory, where a sync is free.
pub fn count(path: &Path, workers: usize, is_stored: bool, counts: &Counts) -> Result<()> {
    let folder = tempfile::tempdir_in(path.with_file_name(""))?;
    let store = is_stored.then(|| Sqlite::open(folder.path().join("state.db"))).transpose()?;
    trident! {
        checkpoint store;
        spout lines(line: String) = Lines::open(path)?;
        lines.each(word = words(line)).group_by(word).persistent_aggregate(counts, count = Count());
    }
    .parallelism(workers)
    .run()?;
    Ok(())
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let contenders = [("no checkpoint", false), ("SQLite checkpoint", true)].map(|(note, is_stored)| {
        let program = move |path, workers| {
            let counts = State::new("counts");
            count(path, workers, is_stored, &counts).expect("the topology runs");
            rows_of(counts)
        };
        Contender::plain(Engine::Trident, program).note(note)
    });
    let (path, lines) = input(options)?;
    race(options, path, lines, contenders.into())
}
