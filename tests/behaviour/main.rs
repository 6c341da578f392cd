//! What a user of `trident!` can rely on, one module for each topic. It is one binary, so it links once.

mod failures;
mod fields;
mod joins;
mod lifecycle;
mod lines;
mod properties;
mod routing;
mod scopes;
mod storm_cases;
mod support;
mod time;
mod timed_properties;
