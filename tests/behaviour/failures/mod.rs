//! Errors and panics: how they end a run, and what a retry or `split_errors` makes of them.

mod recovery;
mod refusals;
mod rig;
mod user_code;
mod values;
