//! SQLite and PostgreSQL, as sinks, as tables for `state_query` and as checkpoint stores.
//!
//! `sink`, `claims` and `table` are the same for both databases, and reach them through `backend`. Fields become
//! `values`, which `columns` checks against the table.

// Each database has kinds of column, and calls, that the other has not.
#![cfg_attr(not(all(feature = "postgres", feature = "sqlite")), allow(dead_code))]

mod backend;
mod claims;
mod columns;
#[cfg(feature = "postgres")]
mod postgres;
mod sink;
#[cfg(feature = "sqlite")]
mod sqlite;
mod table;
mod values;

#[cfg(feature = "postgres")]
pub use postgres::Postgres;
pub use sink::SqlSink;
#[cfg(feature = "sqlite")]
pub use sqlite::Sqlite;
pub use table::SqlTable;

type Result<T, E = trident_runtime::BoxError> = std::result::Result<T, E>;
