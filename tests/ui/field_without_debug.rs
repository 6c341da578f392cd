use trident::prelude::*;

fn main() {
    #[derive(Clone)]
    struct Secret;
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(secret = || Secret).debug();
    };
}
