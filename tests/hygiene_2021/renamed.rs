//! Here the library is called `streams`, and the edition is 2021.

#![forbid(unsafe_code)]
#![deny(warnings, clippy::pedantic)]

use streams::prelude::*;

#[test]
fn counts_words_that_borrow_from_a_temporary() {
    // `gen` is a keyword from edition 2024 on.
    let (counts, gen) = (State::new("counts"), "a");
    trident! {
        spout lines(line: String) = iter(["The cat", "a THE"]);
        lines
            .each(word = |line| line.to_lowercase().split(' '))
            .filter(|word| word != gen)
            .group_by(word)
            .persistent_aggregate(&counts, count = Count());
    }
    .run()
    .unwrap();
    assert_eq!([counts.get("the"), counts.get("cat"), counts.get("a")], [Some(2), Some(1), None]);
}
