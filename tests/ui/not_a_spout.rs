use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout numbers(n: u32) = vec![1, 2, 3];
        spout lines(line: String) = Lines::open("alice.txt");

        numbers.aggregate(total = Sum(n)).debug();
        lines.debug();
    };
}
