//! A dashboard for a topology, and DRPC over HTTP. Depend on `trident-dsl` with the feature `web`, which has all
//! of this as `trident::web`.
//!
//! A [`Dashboard`] and a set of [`Functions`] each give an [axum] router. Mount that in your own service, or hand
//! it to a [`Server`], which needs no async runtime of yours.

#![warn(missing_docs)]

mod dashboard;
mod drpc;
mod loopback;
mod response;
mod server;

pub use axum;
pub use dashboard::Dashboard;
pub use drpc::Functions;
pub use loopback::loopback_only;
pub use server::Server;

/// Runs the manual's code blocks as tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/dashboard.md")]
struct Manual;
