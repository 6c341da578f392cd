//! Several processes, beside the same job written directly on timely.

pub const WORKLOADS: &[(&str, crate::Workload)] = &[];
