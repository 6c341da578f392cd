//! The file spouts and sinks.

pub const WORKLOADS: &[(&str, crate::Workload)] = &[];
