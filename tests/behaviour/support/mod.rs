//! Tools that every topic uses.

mod deadline;
mod drops;
mod recorder;

pub use deadline::{Finish, deadline};
pub use drops::{Census, Tracked};
pub use recorder::Recorder;
