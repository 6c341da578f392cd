//! Files, standard input and standard output.
//!
//! `read` cuts a file into blocks of whole records, and `write` puts batches into one. Neither knows a format:
//! `lines`, `csv` and `json` each give them one, and are what users see.

mod lines;
mod opened;
mod position;
mod read;
mod write;

pub use self::lines::Lines;
pub use self::write::FileSink;
