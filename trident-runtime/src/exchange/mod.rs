//! How rows get from one stage to the next: each task fills parcels during a round and posts them at its end.
//! Receivers read them in the order of the senders' ranks, never of arrival, which makes results repeatable.

mod mailbox;
mod outlet;
mod repartition;

pub(crate) use mailbox::Postmark;
pub use mailbox::{Inlet, Mailbox, Outbox, Parcel, Route, Share};
pub use outlet::{ByKey, Outlet, Port, send, send_to};
pub use repartition::Repartition;
