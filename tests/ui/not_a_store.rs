use trident::prelude::*;

fn main() {
    let _ = trident! {
        checkpoint Sqlite::open("state.db");
        spout hits(page: String) = iter(["a"]);
        hits.debug();
    };
}
