use trident::prelude::*;

fn main() {
    let mut ids = 0u32..;
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(id = || ids.next().unwrap_or(0) + 1).debug();
    };
}
