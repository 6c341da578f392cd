//! A dashboard for a topology, and DRPC over HTTP.
