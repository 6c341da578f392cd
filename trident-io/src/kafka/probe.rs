//! Questions to the brokers about one topic. They have a client of their own, because on a client that fetches
//! they would queue behind fetches that wait for records.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};
use trident_runtime::BoxError;

use super::client::{Consumer, Setback, hear, patiently};
use super::settings::Settings;

/// A topic that has just been created may be unknown to a broker for a moment.
const PROPAGATION: Duration = Duration::from_secs(2);

pub const RECREATED: &str = "the topic was deleted and created again, or this is another cluster";

pub struct Probe {
    pub consumer: Consumer,
    pub settings: Settings,
    has_connected: AtomicBool,
}

impl Probe {
    pub fn new(settings: &Settings, fixed: &[(&str, &str)]) -> Result<Self, BoxError> {
        // It joins no group, so the session's timeout only limits the wait for the group's coordinator.
        let defaults = [("enable.auto.commit", "false"), ("session.timeout.ms", "5000")];
        let consumer = settings.client(&defaults, fixed)?;
        Ok(Self { consumer, settings: settings.clone(), has_connected: AtomicBool::new(false) })
    }

    /// The number of partitions, once a broker answers.
    pub fn connect(&self) -> Result<usize, BoxError> {
        patiently(&self.settings, |wait| self.partitions(wait))
    }

    pub fn partitions(&self, wait: Duration) -> Result<usize, Setback> {
        let deadline = Instant::now() + PROPAGATION;
        loop {
            let metadata = self.explain(self.consumer.fetch_metadata(Some(&self.settings.topic), wait))?;
            let topic = metadata.topics().first().ok_or(Setback::Passing("the answer is empty".into()))?;
            match topic.error().map(Code::from) {
                None => return Ok(topic.partitions().len()),
                Some(Code::UnknownTopicOrPartition) if Instant::now() < deadline => {
                    std::thread::sleep(PROPAGATION / 20);
                }
                Some(Code::UnknownTopicOrPartition) => {
                    return Err(Setback::Final("there is no such topic".into()));
                }
                Some(code) => return Err(KafkaError::MetadataFetch(code).into()),
            }
        }
    }

    /// The id that the topic had in the last answer, if the broker has ids.
    pub fn topic_id(&self) -> Option<String> {
        hear(&self.consumer).topic_id.clone()
    }

    /// Each partition's first offset, its end, or its first offset from a time (`Offset::Offset`) if it has one.
    pub fn offsets(
        &self,
        partitions: usize,
        of: Offset,
        wait: Duration,
    ) -> Result<Vec<Option<i64>>, Setback> {
        let question = self.list((0..).take(partitions).map(|partition| (partition, of)))?;
        let answer = self.explain(self.consumer.offsets_for_times(question, wait))?;
        let mut offsets = vec![None; partitions];
        for element in answer.elements() {
            element.error()?;
            offsets[element.partition() as usize] = number(element.offset());
        }
        Ok(offsets)
    }

    /// Like [`Self::offsets`], for the start or the end, which every partition has.
    pub fn edges(&self, partitions: usize, of: Offset, wait: Duration) -> Result<Vec<i64>, Setback> {
        let offsets = self.offsets(partitions, of, wait)?.into_iter().collect::<Option<_>>();
        offsets.ok_or_else(|| Setback::Passing("a partition has no leader".into()))
    }

    /// The end of each partition that there is now.
    pub fn ends(&self, wait: Duration) -> Result<Vec<i64>, Setback> {
        self.edges(self.partitions(wait)?, Offset::End, wait)
    }

    pub fn list(&self, offsets: impl IntoIterator<Item = (i32, Offset)>) -> KafkaResult<TopicPartitionList> {
        let mut list = TopicPartitionList::new();
        for (partition, offset) in offsets {
            list.add_partition(&self.settings.topic, partition).set_offset(offset)?;
        }
        Ok(list)
    }

    /// Gives a failed call the cause that librdkafka has reported on the side.
    pub fn explain<T>(&self, result: KafkaResult<T>) -> Result<T, Setback> {
        let mut heard = hear(&self.consumer);
        match (result.map_err(Setback::from), heard.trouble.clone()) {
            (Ok(value), _) => {
                self.has_connected.store(true, Ordering::Relaxed);
                (heard.trouble, heard.is_rejected) = (None, false);
                Ok(value)
            }
            // Later on, a broker that is just starting or stopping may be what rejects us.
            (Err(_), Some(cause)) if heard.is_rejected && !self.has_connected.load(Ordering::Relaxed) => {
                Err(Setback::Final(cause))
            }
            (Err(Setback::Passing(_)), Some(cause)) => Err(Setback::Passing(cause)),
            (Err(setback), _) => Err(setback),
        }
    }
}

/// Refuses two ids that one topic cannot have had. A missing one says nothing.
pub fn check_same_topic(one: Option<&str>, other: Option<&str>) -> Result<(), String> {
    match one.zip(other) {
        Some((one, other)) if one != other => {
            Err(format!("{RECREATED}: it has had the ids {one} and {other}"))
        }
        _ => Ok(()),
    }
}

pub fn number(offset: Offset) -> Option<i64> {
    offset.to_raw().filter(|&offset| offset >= 0)
}
