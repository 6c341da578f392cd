//! What a user of `trident!` can rely on, one module for each topic. It is one binary, so it links once.

mod asynchronous;
mod failures;
mod fields;
mod joins;
mod lifecycle;
mod lines;
mod observing;
mod properties;
mod queries;
mod rounds;
mod routing;
mod scopes;
mod storm_cases;
mod support;
mod time;
mod timed_properties;
