// Storm finds this mistake only at the first row.
use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout readings(city: String, t: i32) = FixedBatch::new(3, [("Oslo", -3)]);

        readings.peek(|ctiy| println!("{ctiy}"));
    };
}
