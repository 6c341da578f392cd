use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout lines(line: String) = iter(["1", "2"]);

        lines.group_by(line).aggregate(n = Count()).sort_by(n).debug();
    };
}
