//! Counts words on all cores, and prints the most frequent.
//!
//! `cargo run --release --example word_count [FILE]...`

use std::process::ExitCode;

use trident::prelude::*;

const SAMPLE: &str = "\
the cow jumped over the moon
the man went to the store and bought some candy
four score and seven years ago
how many apples can you eat";

/// Each word with its count, the most frequent first.
fn count_words(lines: impl SpoutOf<String>) -> trident::Result<Vec<(String, u64)>> {
    let counts = State::new("counts");
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    trident! {
        spout lines(line: String) = lines;

        lines
            .each(word = words(line))
            .group_by(word)
            .persistent_aggregate(&counts, count = Count());
    }
    .parallelism(cores)
    .run()?;

    let mut counts = Vec::from_iter(counts.snapshot());
    counts.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    Ok(counts)
}

fn print_top(counts: Vec<(String, u64)>) {
    println!("{} words, {} distinct", counts.iter().map(|(_, count)| count).sum::<u64>(), counts.len());
    for (word, count) in counts.iter().take(10) {
        println!("{count:>10}  {word}");
    }
}

fn main() -> ExitCode {
    let files: trident::Result<Vec<Lines>> = std::env::args_os().skip(1).map(Lines::open).collect();
    let result = files.and_then(|files| match files.is_empty() {
        true => count_words(iter(SAMPLE.lines())),
        false => count_words(partitions(files)),
    });
    let result = result.map(print_top);
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sample_is_counted_most_frequent_first() {
        let counts = count_words(iter(SAMPLE.lines())).unwrap();
        assert_eq!(counts[..3], [("the".into(), 4), ("and".into(), 2), ("ago".into(), 1)]);
        assert_eq!((counts.len(), counts.iter().map(|(_, count)| count).sum()), (24, 28));
    }

    #[test]
    fn files_are_counted_together() {
        let folder = tempfile::tempdir().unwrap();
        let files = [("a", "to be\nor not"), ("b", "to\tbe,  to\n")].map(|(name, text)| {
            std::fs::write(folder.path().join(name), text).unwrap();
            Lines::open(folder.path().join(name)).unwrap()
        });
        let expected = [("to", 3), ("be", 1), ("be,", 1), ("not", 1), ("or", 1)];
        assert_eq!(count_words(partitions(files)).unwrap(), expected.map(|(word, n)| (word.to_owned(), n)));
    }
}
