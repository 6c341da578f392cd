use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout lines(line: String) = iter(["1", "2"]);

        let words = lines.each(wrod = |line| line.split(' '));
        words.filter(|word| word.len() > 3).for_each(|word| println!("{word}"));
    };
}
