//! The file spouts and sinks.

mod resuming;
mod support;
