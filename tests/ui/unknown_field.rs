use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(label = |city| city.to_uppercase()).group_by(label).aggregate(n = Count()).debug();
    };
}
