use trident::prelude::*;

fn main() {
    let counts = State::<String, i32>::new("counts");
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.group_by(name).persistent_aggregate(&counts, n = Count()).debug();
    };
}
