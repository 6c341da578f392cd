use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        adults.debug();
        let adults = people.filter(|age| age > 17);
    };
}
