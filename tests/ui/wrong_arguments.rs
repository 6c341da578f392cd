use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter(age > 17).debug();
        people.with(|age| age + 1).debug();
        people.shuffle(name).debug();
        people.group_by(|name| name).aggregate(n = Count()).debug();
        people.aggregate(n = Count).debug();
        people.persistent_aggregate(n = Count());
        people.take().debug();
        people.aggregate(total = fold(|sum, age| sum + age)).debug();
    };
}
