use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout people(name: String, age: u32) = FixedBatch::new(2, [("Ann", 31)]);

        people.with(shared = |age| std::rc::Rc::new(age)).shuffle().for_each(|shared| println!("{shared}"));
    };
}
