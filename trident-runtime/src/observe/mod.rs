//! Seeing a topology: its shape, and what it has done so far.
//!
//! A [`Monitor`] gives both, from any thread, before, during and after the run.

mod drawing;
#[cfg(feature = "metrics")]
mod export;
pub(crate) mod gauges;
mod metrics;
pub(crate) mod outline;
#[cfg(feature = "progress")]
mod progress;
pub(crate) mod watch;

pub use self::metrics::{Commit, Metrics, Monitor, OperationMetrics, RecentError, StageMetrics, TaskMetrics};
pub use self::outline::{Edge, Node, Outline, Stage};

/// Logs through `tracing`, if that feature is on.
macro_rules! trace {
    ($level:ident, $($message:tt)*) => {{
        #[cfg(feature = "tracing")]
        tracing::$level!(target: "trident", $($message)*);
        #[cfg(not(feature = "tracing"))]
        let _ = format_args!($($message)*);
    }};
}
pub(crate) use trace;
