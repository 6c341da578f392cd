use std::path::Path;

use super::{WordCount, count_block, reading};
use crate::engines::renoir::{batch_mode, merge_sums, parallel_source, pre_aggregate, run};

pub fn plain(path: &'static Path, workers: usize) -> impl Iterator<Item = WordCount> {
    let counts = run(workers, |context| {
        context
            .stream_file(path)
            .batch_mode(batch_mode())
            .flat_map(|line| line.split_ascii_whitespace().map(str::to_owned).collect::<Vec<_>>())
            .group_by_count(String::clone)
            .collect_vec()
    });
    counts.into_iter().map(|(word, count)| (word, count as u64))
}

pub fn tuned(path: &'static Path, workers: usize) -> Vec<WordCount> {
    run(workers, |context| {
        let blocks = parallel_source(context, |share| reading::blocks(path, share));
        merge_sums(pre_aggregate(blocks, count_block))
    })
}
