use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(id: u32, name: String) = FixedBatch::new(2, [(1, "Ann")]);
        spout pets(owner: u32, pet: String) = FixedBatch::new(2, [(1, "Rex")]);

        people.join(pets, id == onwer).debug();
    };
}
