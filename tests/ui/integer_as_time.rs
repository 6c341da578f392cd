use std::time::Duration;

use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout clicks(user: String, at: i64) = iter([("ann", 5)]);

        let (timely, _) = clicks.event_time(at, Duration::ZERO);
        timely.tumbling_window(Duration::from_secs(1)).aggregate(n = Count()).debug();
    };
}
