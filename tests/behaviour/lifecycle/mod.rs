//! Topologies while they run: starting and ending them, feeding them, and reading their states.

mod ending;
mod spouts;
mod states;
