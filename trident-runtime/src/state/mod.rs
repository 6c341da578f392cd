//! State: a map that a topology writes and the application reads.
//!
//! There are two copies. Each task works on a private table, ahead of the commit, with no lock. At the end of
//! a batch it hands over what changed, and the commit applies that to the copy behind the handle. So a reader
//! sees whole committed batches, never waits for user code, and a failed batch needs no undoing.

mod committed;
mod handle;
mod key;
mod shares;
#[cfg(feature = "checkpoint")]
mod stored;
mod ttl;
mod working;
mod writer;

pub use handle::{IntoState, State, StateId};
pub use key::Key;
#[cfg(feature = "cluster")]
pub(crate) use shares::OtherShares;
pub(crate) use working::Working;
pub(crate) use writer::{Codec, Writer};
