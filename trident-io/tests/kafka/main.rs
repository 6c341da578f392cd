//! The Kafka spout and sink against real brokers, which these tests start with `servers/kafka`.
//!
//! `cargo test -p trident-io --features kafka,postgres --test kafka`

mod exactly_once;
mod fields;
mod outages;
mod reading;
mod resuming;
mod settings;
mod support;
mod transactions;
mod writing;
