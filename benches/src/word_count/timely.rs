use std::iter;
use std::path::Path;

use foldhash::HashMap;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::vec::Map;

use super::{WordCount, count_block, reading};
use crate::engines::timely::{Output, Stream, fold, pre_aggregate, run};
use crate::toolkit::{add_all, routing_hash};

const BATCH_LINES: usize = 256;

pub fn plain(path: &'static Path, workers: usize) -> impl Iterator<Item = WordCount> {
    let source = |share| {
        let mut lines = reading::lines(path, share);
        let batches = iter::repeat_with(move || Vec::from_iter(lines.by_ref().take(BATCH_LINES)));
        (0..).zip(batches.take_while(|batch| !batch.is_empty()))
    };
    let counts = run(workers, source, |lines, counts| {
        let words = lines.flat_map(|line| {
            line.split_ascii_whitespace().map(|word| (word.to_owned(), 1)).collect::<Vec<_>>()
        });
        sum_per_word(words, counts)
    });
    counts.into_iter().flatten()
}

pub fn tuned(path: &'static Path, workers: usize) -> impl Iterator<Item = WordCount> {
    let source = |share| (0..).zip(reading::blocks(path, share).map(iter::once));
    let counts =
        run(workers, source, |blocks, counts| sum_per_word(pre_aggregate(blocks, count_block), counts));
    counts.into_iter().flatten()
}

fn sum_per_word(words: Stream<'_, WordCount>, counts: Output<HashMap<String, u64>>) -> Stream<'_, ()> {
    let by_word = Exchange::new(|(word, _): &WordCount| routing_hash(word));
    fold(words, by_word, counts, |counts, words| add_all(counts, words.drain(..)))
}
