//! The operations that keep something between rows. Most are the head of a stage: they read a mailbox, and
//! call the generated loop for each row of their output.

mod aggregate;
mod bolt;
mod gather;
mod persistent;
mod scan;
#[cfg(feature = "checkpoint")]
mod stored;

pub use aggregate::{Aggregate, Scope};
pub use bolt::{Bolt, Cloned, Hosted, IntoBolt, Made, Maker, PerTask, Tried, execute, host, per_task};
#[cfg(feature = "cluster")]
pub(crate) use gather::Gather;
pub(crate) use gather::Partials;
pub use persistent::Persistent;
pub use scan::Scan;
#[cfg(feature = "checkpoint")]
pub(crate) use stored::scoped_signature;
