//! What the test targets share.

use std::time::{Duration, Instant};

use ureq::Agent;

/// How long a test waits for anything.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// A client that gives every status as a response.
pub fn client() -> Agent {
    Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(DEADLINE))
        .build()
        .into()
}

/// The first value of `look` that is `wanted`.
#[track_caller]
pub fn eventually<T: std::fmt::Debug>(mut look: impl FnMut() -> T, wanted: impl Fn(&T) -> bool) -> T {
    let start = Instant::now();
    loop {
        let seen = look();
        if wanted(&seen) {
            return seen;
        }
        assert!(start.elapsed() < DEADLINE, "it is still {seen:#?}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
