use std::time::Duration;
use trident::prelude::*;

fn main() {
    let _ = trident! {
        checkpoint None::<Sqlite>;
        spout hits(page: String) = iter(["a"]);
        hits.clock_time().tumbling_window(Duration::from_secs(60)).aggregate(n = Count()).debug();
    };
}
