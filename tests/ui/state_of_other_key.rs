use trident::prelude::*;

fn main() {
    let counts = State::<u32, u64>::new("counts");
    let last = State::<String, u32>::new("last");
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.group_by(name).persistent_aggregate(&counts, n = Count());
        people.scan(&last, before = |slot, age| slot.replace(age));
    };
}
