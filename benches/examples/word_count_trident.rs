//! A word count for `--build-cost` to build, if there is no README to take one from.

use trident::prelude::*;

fn main() -> trident::Result<()> {
    let counts = State::new("counts");
    trident! {
        spout lines(line: String) = iter(["to be or", "not to be"]);
        lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());
    }
    .parallelism(2)
    .run()?;
    for (word, count) in counts.snapshot() {
        println!("{word}: {count}");
    }
    Ok(())
}
