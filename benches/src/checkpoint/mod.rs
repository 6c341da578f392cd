//! What a checkpoint costs: while a topology runs, when it starts again, and to those who read its state.

mod reading;
mod recovery;
mod word_count;

pub const WORKLOADS: &[(&str, crate::Workload)] = &[
    ("checkpoint_word_count", word_count::measure),
    ("checkpoint_recovery", recovery::measure),
    ("checkpoint_get", reading::measure),
];
