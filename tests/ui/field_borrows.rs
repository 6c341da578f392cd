use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(parts = |name| name.split(' ').collect::<Vec<_>>()).shuffle().debug();
    };
}
