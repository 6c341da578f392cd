use trident::prelude::*;

fn main() {
    let mut names: Vec<String> = Vec::new();
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.sink(&mut names);
    };
}
