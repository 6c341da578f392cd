use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout lines(line: String) = iter(["1", "2"]);

        let numbers = lines.with(n = |line| line.parse::<u32>()).split_errors();
        numbers.for_each(|n| println!("{n}"));
    };
}
