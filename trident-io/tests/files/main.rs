//! The file spouts and sinks.

mod csv_reading;
mod csv_values;
mod following;
mod json;
mod origins;
mod processes;
mod resuming;
mod support;
mod writing;
