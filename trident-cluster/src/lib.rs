//! The network of a cluster, on timely dataflow.
