use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.fitler(|age| age > 17).debug();
        people.frobnicate(age).debug();
    };
}
