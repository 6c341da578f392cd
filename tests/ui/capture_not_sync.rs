use trident::prelude::*;

fn main() {
    let limit = std::rc::Rc::new(18);
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter(|age| age >= *limit).debug();
    };
}
