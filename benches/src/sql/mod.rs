//! The SQL sinks and tables, beside the bare clients.

pub const WORKLOADS: &[(&str, crate::Workload)] = &[];
