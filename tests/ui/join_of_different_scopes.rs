use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(id: u32, name: String) = FixedBatch::new(2, [(1, "Ann")]);
        spout pets(id: u32, pet: String) = FixedBatch::new(2, [(1, "Rex")]);

        people.whole_input().join(pets, id).debug();
    };
}
