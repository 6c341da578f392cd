use trident::prelude::*;

fn main() {
    let _ = trident! {
        spuot people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);
        lte adults = people.filter(|age| age > 17);
        adults.aggregate(total = flod(0, |sum, age| sum + age)).debug();
        adults.sort_by(dsec(age)).debug();
    };
}
