use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(half = |age| f64::from(age) / 2.0).group_by(half).aggregate(n = Count()).debug();
    };
}
