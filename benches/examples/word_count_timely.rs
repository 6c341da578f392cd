//! A word count for `--build-cost` to build.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Operator, ToStream};

fn main() {
    timely::execute(timely::Config::process(2), |worker| {
        let lines = ["to be or", "not to be"].into_iter().skip(worker.index()).step_by(worker.peers());
        let by_word =
            Exchange::new(|word: &String| BuildHasherDefault::<DefaultHasher>::new().hash_one(word));
        let mut counts = HashMap::<String, u64>::new();
        worker.dataflow::<u64, _, _>(|scope| {
            lines
                .to_stream(scope)
                .container::<Vec<_>>()
                .flat_map(|line| line.split_whitespace().map(str::to_owned))
                .sink(by_word, "Count", move |(input, frontier)| {
                    input.for_each(|_, words| {
                        words.drain(..).for_each(|word| *counts.entry(word).or_default() += 1)
                    });
                    if frontier.is_empty() {
                        counts.drain().for_each(|(word, count)| println!("{word}: {count}"));
                    }
                });
        });
    })
    .expect("timely starts");
}
