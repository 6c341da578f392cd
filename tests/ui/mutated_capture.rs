use trident::prelude::*;

fn main() {
    let (mut next, mut seen) = (0, std::collections::HashSet::new());
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter(|age| seen.insert(age)).debug();
        people.with(id = || { next += 1; next }).debug();
    };
}
