use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout lines(line: String) = iter(["1", "2"]);

        lines.with(n = |line| line.parse::<u32>()).filter(|n| n > 1).debug();
        lines.each(n = |line| line.parse::<u32>()).debug();
        lines.for_each(|line| std::fs::write("last.txt", line));
    };
}
