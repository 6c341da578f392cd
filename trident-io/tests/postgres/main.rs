//! Sinks, tables and the store against real PostgreSQL servers, which `servers/postgres` starts for each test.
//! What was written is read back by `psql`.

#[path = "../sql/mod.rs"]
mod both;
mod connecting;
mod fixture;
mod outages;
mod relay;
mod types;
