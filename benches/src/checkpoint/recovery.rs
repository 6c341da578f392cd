//! Starts a topology whose state has 10 million text keys. Speed is in keys.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use trident::checkpoint::Transaction;
use trident::prelude::*;

use super::word_count::Counts;
use crate::harness::{Contender, Engine, Measurement, Options, race};

const KEYS: usize = 10_000_000;
const SNAPSHOT: &str = "a snapshot would shorten the log";

/// Counts `rows` visits of `keys` users, who take turns.
pub fn count(store: Box<dyn Store>, rows: usize, keys: usize, workers: usize, visits: &Counts) -> Result<()> {
    trident! {
        checkpoint store;
        spout rows(n: usize) = iter(0..rows).resumable();
        rows.map(user = |n| format!("user-{}", n % keys)).group_by(user).persistent_aggregate(visits, n = Count());
    }
    .parallelism(workers)
    .run()?;
    Ok(())
}

/// Ends the run in place of storing its second snapshot. The first has every key, so the log is then at its longest.
struct UntilSnapshot {
    store: Sqlite,
    has_one: bool,
}

impl Store for UntilSnapshot {
    fn lock(&mut self) -> Result<(), BoxError> {
        self.store.lock()
    }
    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        self.store.manifest()
    }
    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        self.store.segment(log, index)
    }
    fn commit(&mut self, change: &Transaction<'_>) -> Result<(), BoxError> {
        if !change.clear.is_empty() && std::mem::replace(&mut self.has_one, true) {
            return Err(SNAPSHOT.into());
        }
        self.store.commit(change)
    }
}

/// Times runs that have no new row to read, from opening the store until the state can be read.
fn recover(
    options: &Options,
    path: &'static Path,
    keys: usize,
    note: &'static str,
) -> Result<Vec<Measurement>> {
    let stored = Sqlite::open(path)?.inspect()?;
    let position = stored.spouts["spout rows"].positions.values().next().context("there is no position")?;
    let rows = position.trim_end_matches(" rows").parse()?;
    let megabytes = stored.states["visits"].bytes as f64 / 1e6;
    let program = move |path, workers| {
        let start = Instant::now();
        let store = Box::new(Sqlite::open(path).expect("the store opens"));
        let visits = State::new("visits");
        count(store, rows, keys, workers, &visits).expect("the topology recovers");
        println!("{keys} keys, {note} ({megabytes:.0} MB): recovered in {:.2?}", start.elapsed());
        assert_eq!((visits.len(), visits.get("user-0")), (keys, Some(rows.div_ceil(keys) as u64)));
        // The state is dropped after the timed part.
        std::iter::once(visits).map(|visits| visits.len())
    };
    race(options, path, keys, vec![Contender::plain(Engine::Trident, program).note(note)])
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let (keys, workers, folder) = (options.scaled(KEYS), options.workers.get(), tempfile::tempdir()?);
    let path: &Path = Box::leak(folder.path().join("state.db").into_boxed_path());
    count(Box::new(Sqlite::open(path)?), keys, keys, workers, &State::new("visits"))?;
    let mut measured = recover(options, path, keys, "each written once")?;

    let store = UntilSnapshot { store: Sqlite::open(path)?, has_one: false };
    let end = count(Box::new(store), usize::MAX, keys, workers, &State::new("visits"))
        .err()
        .context("the input has no end")?;
    ensure!(end.to_string().contains(SNAPSHOT), end);
    measured.extend(recover(options, path, keys, "longest log")?);
    Ok(measured)
}
