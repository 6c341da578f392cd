use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter(|name| !name.is_empty() && age > 17).debug();
        people.for_each(|name| println!("{name} is {age}"));
    };
}
