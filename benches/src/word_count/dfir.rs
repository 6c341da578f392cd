use std::path::Path;

use dfir_rs::dfir_syntax;

use super::{WordCount, reading};
use crate::toolkit::share::Share;

pub fn plain(path: &'static Path, _workers: usize) -> Vec<WordCount> {
    let lines = reading::lines(path, Share { index: 0, workers: 1 });
    let mut counts = Vec::new();
    let output = &mut counts;
    dfir_syntax! {
        source_iter(lines)
            -> flat_map(|line: String| {
                line.split_ascii_whitespace().map(|word| (word.to_owned(), 1)).collect::<Vec<_>>()
            })
            -> fold_keyed(|| 0, |count: &mut u64, one: u64| *count += one)
            -> for_each(|count| output.push(count));
    }
    .run_available_sync();
    counts
}
