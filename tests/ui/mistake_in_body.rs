use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(blank = |age| age.is_empty()).group_by(blank).aggregate(n = Count()).debug();
    };
}
