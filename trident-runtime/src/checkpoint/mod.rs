//! Checkpoints: what makes state, time, spout positions and undelivered output survive a crash.
//!
//! A checkpoint is one *manifest*, rewritten by every commit, and one *log* for each stateful operation and
//! each exactly-once sink. A [`Store`] keeps both as opaque bytes. `docs/checkpoint-format.md` specifies them.
//!
//! To keep checkpoints somewhere new, implement [`Store`]; see there for an example.

mod store;

#[cfg(feature = "checkpoint")]
pub(crate) mod durable;
#[cfg(feature = "checkpoint")]
pub(crate) mod encoding;
#[cfg(feature = "checkpoint")]
pub(crate) mod ledger;
#[cfg(feature = "checkpoint")]
pub(crate) mod log;
#[cfg(feature = "checkpoint")]
pub(crate) mod manifest;
#[cfg(feature = "checkpoint")]
mod summary;
#[cfg(feature = "checkpoint")]
pub(crate) mod values;

/// Without the feature no run has a ledger, and what only a checkpoint needs is not compiled.
#[cfg(not(feature = "checkpoint"))]
pub(crate) mod ledger {
    pub(crate) enum Ledger {}
}

pub use store::{Segment, Store, Transaction};
#[cfg(feature = "checkpoint")]
pub use summary::{SinkSummary, SpoutSummary, StateSummary, Summary};

use crate::fault::Fault;

/// The refusal of a row that an earlier run's end has cut off from its result.
#[cold]
pub(crate) fn fired_early(what: &str) -> Fault {
    Fault::new(format!(
        "a row has come for {what} that fired early, when an earlier run was drained or its input ended\n\
         for input that will grow, use `run_available` or `stop`, which keep it open; to go on without it, `forget` this operation's name"
    ))
}
