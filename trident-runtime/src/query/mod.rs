//! Queries: `state_query` reads a state or an outside store for each row, and DRPC brings it requests.

mod drpc;
mod head;
mod table;

pub(crate) use drpc::Calls;
pub use drpc::{Drpc, IntoRequests, Replies, Requests};
pub use head::{Entries, IntoTable, Queried, Query};
#[cfg(feature = "cluster")]
pub(crate) use head::{OfState, OfTable};
pub use table::Table;
