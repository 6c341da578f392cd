//! What a checkpoint costs.

pub const WORKLOADS: &[(&str, crate::Workload)] = &[];
