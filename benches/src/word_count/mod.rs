//! Counts the words of a file. Speed is in lines.

pub mod corpus;
mod dfir;
mod hand;
pub mod reading;
mod renoir;
pub mod timely;
mod trident;

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;

use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::update_borrowed;

/// About 230 MB.
pub const LINES: usize = 4_000_000;

/// A word, and how often it occurs.
pub type WordCount = (String, u64);

fn contenders() -> Vec<Contender<Path, WordCount>> {
    vec![
        Contender::plain(Engine::Timely, timely::plain),
        Contender::plain(Engine::Renoir, renoir::plain),
        Contender::plain(Engine::Dfir, dfir::plain).note("one thread"),
        Contender::tuned(Engine::Timely, timely::tuned),
        Contender::tuned(Engine::Renoir, renoir::tuned),
        Contender::tuned(Engine::Hand, hand::tuned),
        Contender::plain(Engine::Trident, trident::with_closure).note("split_ascii_whitespace"),
        Contender::plain(Engine::Trident, trident::with_words).note("words"),
        Contender::plain(Engine::Trident, trident::at_the_end).note("words, whole_input"),
    ]
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let lines = options.scaled(LINES);
    let path = Box::leak(corpus::cached(lines)?.into_boxed_path());
    race(options, &*path, lines, contenders())
}

/// The hot loop of the tuned peers.
fn count_block(counts: &mut HashMap<String, u64>, block: Vec<u8>) {
    let text = str::from_utf8(&block).expect("the file is UTF-8");
    for word in text.split_ascii_whitespace() {
        update_borrowed(counts, word, |count| *count += 1);
    }
}
