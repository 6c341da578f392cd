//! Files, standard input and standard output.

mod input;
mod lines;

pub use lines::Lines;
