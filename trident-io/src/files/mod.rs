//! Files, standard input and standard output.
//!
//! `read` cuts a file into blocks of whole records, and `write` puts batches into one. Neither knows a format:
//! `lines`, `csv` and `json` each give them one, and are what users see. `values` is what the last two share.
//! `exact_json` writes the JSON of files, and of SQL columns too.

#[cfg(feature = "csv")]
mod csv;
#[cfg(any(feature = "json", feature = "postgres", feature = "sqlite"))]
pub(crate) mod exact_json;
#[cfg(feature = "json")]
mod json;
mod lines;
mod opened;
mod position;
mod read;
#[cfg(any(feature = "csv", feature = "json"))]
mod values;
mod write;

#[cfg(feature = "csv")]
pub use self::csv::Csv;
#[cfg(feature = "json")]
pub use self::json::JsonLines;
pub use self::lines::Lines;
pub use self::write::FileSink;
