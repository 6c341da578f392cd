use std::time::Duration;

use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout clicks(user: String, at: Millis) = iter([("ann", Millis(5))]);

        let (timely, _) = clicks.shuffle().event_time(at, Duration::ZERO);
        timely.debug();
    };
}
