use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.group_by(new Fields("name")).aggregate(n = Count()).debug();
        people.group_by("name").aggregate(n = Count()).debug();
        people.with("next" = |age| age + 1).debug();
        people.groupBy(new Fields("name")).aggregate(n = Count()).debug();
        people.aggregate(n = new Count()).debug();
    };
}
