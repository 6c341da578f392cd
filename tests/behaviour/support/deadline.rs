//! Turns a hang into a failure that names its test.

use std::io::Write;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use trident::{Error, Report, Topology};

const LIMIT: Duration = Duration::from_secs(120);

/// Ends the process unless it is dropped in time: a thread that hangs cannot be unwound.
#[must_use]
pub struct Deadline {
    _cancel: Sender<()>,
}

pub fn deadline() -> Deadline {
    let (cancel, cancelled) = channel();
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    std::thread::spawn(move || {
        if cancelled.recv_timeout(LIMIT) == Err(RecvTimeoutError::Timeout) {
            // `eprintln!` would be captured, and lost with the process.
            let _ = writeln!(std::io::stderr(), "{test} has not finished in {LIMIT:?}");
            std::process::exit(101);
        }
    });
    Deadline { _cancel: cancel }
}

/// Runs a topology under a deadline, and asserts how it ends.
pub trait Finish {
    fn succeeds(self) -> Report;
    fn fails(self) -> Error;
}

impl Finish for Topology<'_> {
    #[track_caller]
    fn succeeds(self) -> Report {
        let _deadline = deadline();
        self.run().expect("the run should succeed")
    }

    #[track_caller]
    fn fails(self) -> Error {
        let _deadline = deadline();
        self.run().expect_err("the run should fail")
    }
}
