use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter(|age| age + 1).debug();
        people.filter(|name| name.len()).debug();
    };
}
