//! A topic as a spout: one `source` for each partition that is there at the start.
//!
//! The sources of a `topic` share one `session`: a client that fetches, and a thread that watches the brokers.
//! Each source copies records from its `lane`s into a `block`, and the stage's tasks `decode` them.

mod block;
mod decode;
mod field;
mod lane;
mod position;
mod prefetch;
mod session;
mod source;
mod topic;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use trident_runtime::source::{IntoSpout, Records};

use self::source::KafkaSource;
use self::topic::Topic;
use super::Kafka;

/// The part of the topic that is read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Range {
    /// In milliseconds since 1970.
    pub since: Option<i64>,
    pub until_end: bool,
}

#[diagnostic::do_not_recommend]
impl<Schema: DeserializeOwned> IntoSpout<Schema> for Kafka {
    type Row = Schema;
    type Emits = Records;
    type Source = KafkaSource<Schema>;

    /// Asks the brokers how many partitions there are. If that fails, so does the start of the run.
    fn into_sources(self) -> Vec<Self::Source> {
        let topic = Arc::new(Topic::find(self));
        (0..topic.sources).map(|partition| KafkaSource::new(topic.clone(), partition)).collect()
    }
}
