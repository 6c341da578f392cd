//! `Cluster` at the level of the runtime's traits, on loopback.

mod connecting;
mod delivery;
#[cfg(target_os = "linux")]
mod processes;
mod support;
