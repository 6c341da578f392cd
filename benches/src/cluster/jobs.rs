//! What a process runs. Each returns its share of the answer.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use trident::prelude::*;

use crate::engines::trident::rows_of;
use crate::word_count::{WordCount, timely};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Job {
    PlainTimely,
    TunedTimely,
    /// Few keys, which are combined before they are sent.
    Words,
    /// timely's job: one answer, when the input has ended.
    WordsAtTheEnd,
    /// Hardly a key repeats, so each is sent, and the state is large.
    Lines,
    Shuffle,
    /// What a batch costs, whatever is in it.
    TinyBatches(usize),
}

/// The files that hold the corpus, one for each process.
pub fn parts(corpus: &Path, processes: usize) -> impl Iterator<Item = PathBuf> {
    (1..=processes).map(move |part| match processes {
        1 => corpus.to_owned(),
        _ => corpus.with_extension(format!("{part}-of-{processes}.txt")),
    })
}

impl Job {
    pub fn run(self, corpus: &'static Path, threads: usize) -> Result<Box<dyn Iterator<Item = WordCount>>> {
        let cluster = Cluster::from_env()?;
        let tasks = threads * cluster.processes();
        let files = parts(corpus, cluster.processes()).map(Lines::open).collect::<Result<Vec<_>, _>>()?;
        let (counts, mut at_the_end) = (State::new("counts"), Vec::new());
        let topology = match self {
            Self::PlainTimely => return Ok(Box::new(timely::plain(corpus, threads))),
            Self::TunedTimely => return Ok(Box::new(timely::tuned(corpus, threads))),
            Self::Words => trident! {
                cluster cluster;
                spout lines(line: String) = partitions(files);
                lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());
            },
            Self::WordsAtTheEnd => trident! {
                cluster cluster;
                spout lines(line: String) = partitions(files);
                lines.each(word = words(line)).whole_input().group_by(word).aggregate(count = Count()).sink(&mut at_the_end);
            },
            Self::Lines => trident! {
                cluster cluster;
                spout lines(line: String) = partitions(files);
                lines.group_by(line).persistent_aggregate(&counts, count = Count());
            },
            Self::Shuffle => trident! {
                cluster cluster;
                spout lines(line: String) = partitions(files);
                lines.shuffle().with(first = |line| &line[..1]).group_by(first).persistent_aggregate(&counts, count = Count());
            },
            Self::TinyBatches(batches) => trident! {
                cluster cluster;
                spout numbers(n: usize) = FixedBatch::new(1, 0..batches);
                numbers.with(key = |n| (n % 100).to_string()).group_by(key).persistent_aggregate(&counts, count = Count());
            },
        };
        topology.parallelism(tasks).run()?;
        Ok(Box::new(rows_of(counts.local()).chain(at_the_end)))
    }
}
