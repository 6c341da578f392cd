//! One topology on several processes. Each builds the same graph, and opens the tasks that are its own.
//!
//! Process 0 *leads*: its schedule cuts the batches, tells the spout partitions of every process when to read, and
//! commits. The others *follow*: they run their tasks in the batches that they are told of. A stage has finished a
//! batch when the [`Transport`] says that it has in every process.
//!
//! - `membership` and `message`: who is there, and what they say to each other.
//! - `start` and `settings`: from connecting to the first write to the store, and what must agree by then.
//! - `wires` and `parcels`: rows on their way to another process.
//! - `readers`, `batches` and `commits`: the leader's and the followers' sides of reading, running and committing.
//! - `states`: queries of a state that no process holds whole.

mod batches;
mod commits;
mod membership;
mod message;
mod parcels;
mod readers;
mod settings;
mod start;
mod states;
mod transport;
mod wires;

pub(crate) use self::batches::Peering;
pub(crate) use self::membership::Membership;
#[doc(hidden)]
pub use self::parcels::{Wired, wired};
pub(crate) use self::readers::stand_ins;
pub(crate) use self::start::join;
pub use self::transport::{Link, Listener, Transport};
pub(crate) use self::wires::Wire;
