use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        let adults = people.filter(|aeg| aeg > 17);
        adults.aggregate(total = Sum(name)).debug();
        adults.sortBy(age).for_each(|name| println!("{name}"));
        adults.filter(|age| age).debug();
    };
}
