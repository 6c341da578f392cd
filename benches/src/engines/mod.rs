//! The set-up and the operators that each peer needs in several workloads.

pub mod renoir;
pub mod timely;
pub mod trident;
