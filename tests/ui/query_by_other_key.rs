use trident::prelude::*;

fn main() {
    let counts = State::<String, u64>::new("counts");
    let _ = trident! {
        spout users(id: u32) = iter([1]);
        users.state_query(&counts, count = Get(id)).debug();
    };
}
