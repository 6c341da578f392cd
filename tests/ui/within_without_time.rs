use std::time::Duration;

use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(id: u32, name: String) = FixedBatch::new(2, [(1, "Ann")]);
        spout pets(id: u32, pet: String) = FixedBatch::new(2, [(1, "Rex")]);

        people.join(pets, id).within(Duration::from_secs(1)).debug();
    };
}
