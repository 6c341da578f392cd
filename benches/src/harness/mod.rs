//! Times contenders, checks their answers against each other, and reports.

mod contender;
mod digest;
mod options;
mod race;
mod report;

pub use contender::{Contender, Engine};
pub use options::Options;
pub use race::{Measurement, race};
pub use report::print_table;
