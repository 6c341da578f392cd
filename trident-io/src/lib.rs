//! File spouts for the `trident!` macro, built on the runtime's public API alone. Depend on `trident-dsl`,
//! which re-exports them.

mod input;
mod lines;

pub use lines::Lines;
