use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.filter_map(|age| age.checked_sub(18)).debug();
        people.inspect(|age| println!("{age}")).debug();
        people.collect();
        people.collect::<Vec<_>>();
    };
}
