use std::time::Duration;

use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout clicks(user: String, at: Millis) = iter([("ann", Millis(5))]);

        clicks.tumbling_window(Duration::from_secs(1)).aggregate(n = Count()).debug();
    };
}
