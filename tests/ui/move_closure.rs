use trident::prelude::*;

fn main() {
    let limit = 18;
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter(move |age| age >= limit).debug();
    };
}
