use std::time::Duration;

use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout clicks(user: String, at: Millis) = iter([("ann", Millis(5))]);

        let sessions = clicks.clock_time().group_by(user).session_window(Duration::from_secs(1));
        let counts = sessions.aggregate(n = Count());
        sessions.ungroup().join(counts, user).debug();
    };
}
