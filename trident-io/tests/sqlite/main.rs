//! SQLite's sinks, tables and store. What was written is read back through a connection of the test's own.

#[path = "../sql/mod.rs"]
mod both;
mod file;
mod fixture;
mod types;
