use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.each(next = |age| age + 1).group_by(next).aggregate(n = Count()).debug();
    };
}
