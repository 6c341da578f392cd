use trident::prelude::*;

fn main() {
    let counts = std::collections::HashMap::<String, u64>::new();
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.group_by(name).persistent_aggregate(counts, n = Count());
    };
}
