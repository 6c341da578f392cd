use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = iter([("Ann", "31")]);
        spout pets(name: String, legs: u32) = iter([("Rex", 4, true)]);
        spout ids(id: u64) = iter(["a"]);

        people.filter(|age| age > 17).debug();
        pets.shuffle().debug();
        ids.debug();
    };
}
