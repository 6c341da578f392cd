//! The queries in timely. Each answers with the rows that each of its workers collected.

mod feed;
mod joins;
mod rows;
mod sales;
mod windows;

pub use joins::{q3, q8};
pub use rows::{q0, q1, q2};
pub use sales::{q4, q6};
pub use windows::{q5, q7};
