//! A word count for `--build-cost` to build.

use renoir::prelude::*;

fn main() {
    let context = StreamContext::new(RuntimeConfig::local(2).expect("there is at least one worker"));
    context
        .stream_iter(["to be or", "not to be"].into_iter())
        .flat_map(|line| line.split_whitespace().map(str::to_owned))
        .group_by_count(String::clone)
        .for_each(|(word, count)| println!("{word}: {count}"));
    context.execute_blocking();
}
