//! `Cluster` at the level of the runtime's traits, on loopback.

mod connecting;
mod delivery;
#[path = "../common/ports.rs"]
mod ports;
#[cfg(target_os = "linux")]
#[path = "../common/process.rs"]
mod process;
#[cfg(target_os = "linux")]
mod processes;
mod support;
