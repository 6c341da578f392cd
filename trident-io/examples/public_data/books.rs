//! `alice.txt` and `faust-latin1.txt`: Project Gutenberg's 11-0.txt and 2229-8.txt, without its header and footer.

use std::path::Path;

use trident::prelude::*;

use crate::{check, top};

/// The numbers of lines, empty lines, words and distinct words, and the commonest words.
fn count(book: Lines) -> trident::Result<([u64; 4], String)> {
    let (counts, mut empty) = (State::new("counts"), 0);
    let report = trident! {
        spout book(line: String) = book;
        book.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());
        book.filter(|line| line.is_empty()).for_each(|| empty += 1);
    }
    .parallelism(2)
    .run()?;
    let words = counts.snapshot().into_values().sum();
    Ok(([report.rows, empty, words, counts.len() as u64], top(counts.snapshot())))
}

pub fn run(folder: &Path) -> trident::Result<()> {
    let (sizes, commonest) = count(Lines::open(folder.join("alice.txt"))?)?;
    check("Alice: lines, empty lines, words, distinct words", sizes, [3_339, 858, 26_449, 5_298]);
    check("Alice: commonest words", commonest, "the 1507, and 714, to 703");

    let faust = folder.join("faust-latin1.txt");
    let ([lines, _, words, distinct], commonest) = count(Lines::open(&faust)?.encoding("latin1")?)?;
    check("Faust: lines, words, distinct words", [lines, words, distinct], [7_004, 30_632, 9_547]);
    check("Faust: commonest words", commonest, "und 509, die 462, der 439");

    let mut errors = Vec::new();
    trident! {
        spout book(line: String) = Lines::open(&faust)?;
        let (_, not_text) = book.split_errors();
        not_text.project(error).sink(&mut errors);
    }
    .run()?;
    check("Faust: lines that are not UTF-8", errors.len(), 2_176);
    check("Faust: line 1 is one of them", errors[0].contains(", line 1, "), true);
    Ok(())
}
