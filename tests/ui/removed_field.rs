use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people
            .map(next = |age| age + 1)
            .for_each(|name| println!("{name}"));
        people
            .project(age)
            .filter(|name| name.is_empty())
            .debug();
        people
            .group_by(name)
            .aggregate(n = Count())
            .sort_by(age)
            .debug();
    };
}
