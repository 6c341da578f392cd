use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout lines(line: String) = iter(["1", "2"]);

        lines.with(n = |line| line.len())?.debug();
    };
}
