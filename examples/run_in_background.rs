//! Topologies on endless input: `spawn` one, read its rows from a channel, and `stop` it.
//!
//! `cargo run --example run_in_background`

use std::collections::BTreeMap;

use crossbeam_channel::bounded;
use trident::Result;
use trident::prelude::*;

const GREETINGS: [&str; 5] = ["hello stream", "hello kafka", "hello hadoop", "hello scala", "hello java"];

/// At least 15 lines in capitals, each with the task that saw it.
fn shout() -> Result<Vec<(String, usize)>> {
    let (sender, receiver) = bounded(0);
    let handle = trident! {
        spout greetings(line: String) = FixedBatch::new(3, GREETINGS).cycle();

        greetings
            .local_or_shuffle()
            .map(upper = |line| line.to_uppercase())
            .parallelism_hint(2)
            .partition_by(upper)
            .with(task = |#[context] ctx| ctx.partition())
            .peek(|task, upper| println!("task {task}: {upper}"))
            .parallelism_hint(3)
            .sink(sender);
    }
    .spawn()?;

    let mut rows: Vec<_> = receiver.iter().take(15).collect();
    handle.stop();
    // The batches under way still arrive.
    rows.extend(receiver);
    handle.wait()?;
    Ok(rows)
}

const SENTENCES: [&str; 4] = [
    "the cow jumped over the moon",
    "the man went to the store and bought some candy",
    "four score and seven years ago",
    "how many apples can you eat",
];

/// Starts at 1, to show that `init` is used once for each key and batch.
struct CountFromOne;

impl Reducer<&str> for CountFromOne {
    type Value = u32;

    fn init(&self) -> u32 {
        1
    }

    fn reduce(&self, count: u32, _word: &str) -> u32 {
        count + 1
    }
}

/// The words of the first two batches, each with one more than its count.
fn count_words_per_batch() -> Result<[BTreeMap<String, u32>; 2]> {
    let (sender, receiver) = bounded(0);
    let handle = trident! {
        spout sentences(sentence: String) = FixedBatch::new(3, SENTENCES).cycle();

        sentences
            .parallelism_hint(6)
            .each(word = words(sentence))
            .group_by(word)
            .aggregate(count = CountFromOne(word))
            .peek(|word, count| println!("{word}: {count}"))
            .parallelism_hint(6)
            .with(batch = |#[context] ctx| ctx.batch())
            .sink(sender);
    }
    .spawn()?;

    let mut batches = [BTreeMap::new(), BTreeMap::new()];
    for (word, count, batch) in receiver {
        match batches.get_mut(batch as usize - 1) {
            Some(counts) => counts.extend([(word, count)]),
            None => handle.stop(),
        }
    }
    handle.wait()?;
    Ok(batches)
}

fn main() -> Result<()> {
    println!("each line's task: {:?}\n", BTreeMap::from_iter(shout()?));
    println!("the first two batches: {:?}", count_words_per_batch()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_line_is_always_on_one_task() {
        let rows = shout().unwrap();
        assert!(rows.len() >= 15);
        let lines = Vec::from_iter(BTreeSet::from_iter(rows).into_iter().map(|(line, _)| line));
        assert_eq!(lines, ["HELLO HADOOP", "HELLO JAVA", "HELLO KAFKA", "HELLO SCALA", "HELLO STREAM"]);
    }

    #[test]
    fn the_reducer_starts_at_one_in_each_batch() {
        let twos = |text: &str| BTreeMap::from_iter(text.split(' ').map(|word| (word.to_owned(), 2)));
        let mut first = twos(&SENTENCES[..3].join(" "));
        first.extend([("the".to_owned(), 5), ("and".to_owned(), 3)]);
        assert_eq!(count_words_per_batch().unwrap(), [first, twos(SENTENCES[3])]);
    }
}
