use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);
        spout pets(name: String, legs: u32) = FixedBatch::new(2, [("Rex", 4)]);

        people.merge(pets).debug();
    };
}
