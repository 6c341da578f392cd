//! Files, Kafka, SQL tables and checkpoint stores for the `trident!` macro, built on the runtime's public API
//! alone. Depend on `trident-dsl`, which re-exports them.

mod files;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;

pub use files::*;
#[cfg(feature = "kafka")]
pub use kafka::*;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub use sql::*;
