use std::path::Path;

use trident::prelude::*;

use super::WordCount;
use crate::engines::trident::rows_of;

pub fn with_closure(path: &'static Path, workers: usize) -> impl Iterator<Item = WordCount> {
    let counts = State::new("counts");
    trident! {
        spout lines(line: String) = Lines::open(path).expect("the corpus opens");
        lines
            .each(word = |line| line.split_ascii_whitespace())
            .group_by(word)
            .persistent_aggregate(&counts, count = Count());
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    rows_of(counts)
}

pub fn with_words(path: &'static Path, workers: usize) -> impl Iterator<Item = WordCount> {
    let counts = State::new("counts");
    trident! {
        spout lines(line: String) = Lines::open(path).expect("the corpus opens");
        lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    rows_of(counts)
}

/// The peers' job: one answer, when the input has ended. The other two can be read after every batch.
pub fn at_the_end(path: &'static Path, workers: usize) -> Vec<WordCount> {
    let mut counts = Vec::new();
    trident! {
        spout lines(line: String) = Lines::open(path).expect("the corpus opens");
        lines.each(word = words(line)).whole_input().group_by(word).aggregate(count = Count()).sink(&mut counts);
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    counts
}
