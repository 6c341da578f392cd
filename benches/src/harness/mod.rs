//! Times contenders, checks their answers against each other, and reports.

mod contender;
mod digest;
mod memory;
mod options;
mod race;
mod report;
mod trim;

pub use contender::{Contender, Engine, Label, Outcome, Style, TimedRun};
pub use digest::Digest;
pub use memory::{Growth, peak_of_process};
pub use options::Options;
pub use race::{Entrant, Measurement, race};
pub use report::print_table;
