//! One topology on several processes.

mod transport;

pub use transport::{Link, Listener, Transport};
