//! The Kafka spout and sink, beside the bare client.

pub const WORKLOADS: &[(&str, crate::Workload)] = &[];
