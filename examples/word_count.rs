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

fn count_words(lines: impl SpoutOf<String>) -> trident::Result<()> {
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
    println!("{} words, {} distinct", counts.iter().map(|(_, count)| count).sum::<u64>(), counts.len());
    for (word, count) in counts.iter().take(10) {
        println!("{count:>10}  {word}");
    }
    Ok(())
}

fn main() -> ExitCode {
    let files: trident::Result<Vec<Lines>> = std::env::args_os().skip(1).map(Lines::open).collect();
    let result = files.and_then(|files| match files.is_empty() {
        true => count_words(iter(SAMPLE.lines())),
        false => count_words(partitions(files)),
    });
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
