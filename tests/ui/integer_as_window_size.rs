use trident::prelude::*;

fn main() {
    let _ = trident! {
        spout clicks(user: String, at: Millis) = iter([("ann", Millis(5))]);

        clicks.clock_time().tumbling_window(60).aggregate(n = Count()).debug();
    };
}
