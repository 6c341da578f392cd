//! Kafka topics as spouts and sinks.
