use trident::prelude::*;

fn main() {
    #[derive(Clone)]
    struct Splitter;
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.bolt(part = Splitter(name)).debug();
    };
}
