use trident::prelude::*;

fn main() {
    #[derive(Clone)]
    struct Colour;
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(colour = || Colour).sort_by(colour).project(name).debug();
    };
}
