use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout users(id: u32) = iter([1]);
        users.with(next = |id| id + 1).concurrency(4).debug();
        users.for_each(async |id| println!("{id}"));
    };
}
