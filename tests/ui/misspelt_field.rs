use trident::prelude::*;

fn main() -> trident::Result<()> {
    let counts = State::new("counts");
    trident! {
        spout lines(sentence: String) = Lines::open("alice.txt")?;

        lines
            .each(word = |sentence| sentence.split_whitespace())
            .group_by(wrod)
            .persistent_aggregate(&counts, count = Count());
    }
    .run()?;
    println!("{:?}", counts.get("the"));
    Ok(())
}
