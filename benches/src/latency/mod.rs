//! How long one row, or one call, takes.

pub const WORKLOADS: &[(&str, crate::Workload)] = &[];
