//! One partition's queue of fetched records, and how far it has been read.

use std::time::Duration;

use crossbeam_channel::Sender;
use rdkafka::consumer::Consumer as _;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{BorrowedMessage, OwnedMessage};
use rdkafka::{Message, Offset};
use trident_runtime::BoxError;

use super::block::Fetched;
use super::session::{Session, ring};
use super::topic::{Topic, out_of_range};
use crate::kafka::client::{Listener, Setback, hear, patiently};
use crate::kafka::probe::{RECREATED, number};

pub struct Lane {
    queue: PartitionQueue<Listener>,
    pub progress: Progress,
    /// A record that has left the queue and waits for its turn.
    head: Option<OwnedMessage>,
}

pub struct Progress {
    pub partition: i32,
    /// Every record before this offset is in a block.
    pub next: i64,
    /// Where the lane ends, if it does.
    limit: Option<i64>,
    /// Whether the last word from the queue was that the partition has no more.
    is_at_end: bool,
    /// Whether the brokers have been out of reach since then, so that there may be more after all.
    is_in_doubt: bool,
}

impl Progress {
    pub fn is_done(&self) -> bool {
        self.limit.is_some_and(|limit| self.next >= limit)
    }

    /// The record that a poll has brought, unless it lies beyond the limit.
    #[inline]
    fn admit<'a>(
        &mut self,
        polled: Result<BorrowedMessage<'a>, KafkaError>,
    ) -> Result<Option<BorrowedMessage<'a>>, KafkaError> {
        match polled {
            Ok(message) if self.limit.is_none_or(|limit| message.offset() < limit) => {
                self.is_at_end = false;
                return Ok(Some(message));
            }
            Ok(_) | Err(KafkaError::PartitionEOF(_)) => {}
            Err(error) => return Err(error),
        }
        // What lies between here and the limit is markers, aborted records and the gaps of compaction.
        self.next = self.next.max(self.limit.unwrap_or(0));
        (self.is_at_end, self.is_in_doubt) = (true, false);
        Ok(None)
    }

    #[inline]
    fn take(&mut self, message: &impl Message, records: &mut Fetched) {
        self.next = message.offset() + 1;
        records.push(message);
    }
}

impl Lane {
    /// Starts to fetch. `bell` rings when there is something to read.
    pub fn open(
        topic: &Topic,
        session: &Session,
        (partition, next, limit): (i32, i64, Option<i64>),
        bell: Sender<()>,
    ) -> Result<Self, BoxError> {
        let settings = &topic.kafka.settings;
        // The queue is split off first, so that no record reaches the client's common one.
        let queue = session.fetcher.split_partition_queue(&settings.topic, partition);
        let mut queue = queue.ok_or_else(|| settings.error(format!("there is no partition {partition}")))?;
        queue.set_nonempty_callback(move || ring(&bell));
        let progress = Progress { partition, next, limit, is_at_end: false, is_in_doubt: false };
        if !progress.is_done() {
            let start = topic.probe()?.list([(partition, Offset::Offset(next))])?;
            session.fetcher.incremental_assign(&start).map_err(|error| settings.error(error))?;
        }
        Ok(Self { queue, progress, head: None })
    }

    /// Whether everything that the partition holds has been read, for all that can be known.
    pub fn is_caught_up(&self) -> bool {
        self.progress.is_done() || self.progress.is_at_end && !self.progress.is_in_doubt
    }

    /// Takes in where the watcher has seen the partition end: `None` if it could not.
    pub fn compare(&mut self, end: Option<i64>, topic: &Topic, session: &Session) -> Result<(), BoxError> {
        let progress = &mut self.progress;
        let Some(end) = end else { return Ok(progress.is_in_doubt = true) };
        // Transaction markers take offsets. A position before one would show as lag, and as a loss once
        // retention has deleted the marker.
        if progress.is_at_end && progress.next < end && progress.limit.is_none() {
            let settings = &topic.kafka.settings;
            let positions = session.fetcher.position().map_err(|error| settings.error(error))?;
            let own = positions.find_partition(&settings.topic, progress.partition);
            progress.next = progress.next.max(own.and_then(|own| number(own.offset())).unwrap_or(0));
        }
        Ok(progress.is_in_doubt &= progress.next < end)
    }

    /// Says why the queue has given an error. librdkafka keeps those of outages and leader changes to itself.
    pub fn explain(&self, error: KafkaError, topic: &Topic, session: &Session) -> BoxError {
        let (Progress { partition, next, .. }, settings) = (&self.progress, &topic.kafka.settings);
        let detail = hear(&session.fetcher).trouble.clone().unwrap_or_else(|| error.to_string());
        let range = || {
            let probe = topic.probe()?;
            let (start, end) = patiently(settings, |wait| {
                let count = probe.partitions(wait)?;
                let edge =
                    |of| Ok::<_, Setback>(probe.edges(count, of, wait)?.get(*partition as usize).copied());
                edge(Offset::Beginning)?.zip(edge(Offset::End)?).ok_or(Setback::Final(RECREATED.into()))
            })?;
            topic.check_id(probe.topic_id().as_deref()).map(|()| (start, end))
        };
        let is_out_of_range = error.rdkafka_error_code() == Some(Code::AutoOffsetReset);
        match range() {
            Err(error) => error,
            Ok((start, end)) if is_out_of_range && !(start..=end).contains(next) => {
                settings.error(out_of_range(*partition as usize, *next, start, end))
            }
            Ok(_) => settings.error(format!("cannot read partition {partition} at offset {next}: {detail}")),
        }
    }
}

/// Moves what is at hand into `records`, until that holds `bytes`. An error comes with the index of its lane.
pub fn fill(lanes: &mut [Lane], records: &mut Fetched, bytes: usize) -> Result<(), (usize, KafkaError)> {
    let [Lane { queue, progress, head: None }] = lanes else { return merge(lanes, records, bytes) };
    while records.size() < bytes && !progress.is_done() {
        let Some(polled) = queue.poll(Duration::ZERO) else { break };
        if let Some(message) = progress.admit(polled).map_err(|error| (0, error))? {
            progress.take(&message, records);
        }
    }
    Ok(())
}

/// The lanes of one source count as one partition for event time. So they are read in the order of their
/// timestamps, or a new partition's records would make an old one's backlog late.
fn merge(lanes: &mut [Lane], records: &mut Fetched, bytes: usize) -> Result<(), (usize, KafkaError)> {
    while records.size() < bytes {
        for (index, Lane { queue, progress, head }) in lanes.iter_mut().enumerate() {
            while head.is_none() && !progress.is_done() {
                let Some(polled) = queue.poll(Duration::ZERO) else { break };
                *head = progress.admit(polled).map_err(|error| (index, error))?.map(|it| it.detach());
            }
        }
        if lanes.iter().any(|lane| lane.head.is_none() && !lane.is_caught_up()) {
            break;
        }
        let waiting = lanes.iter_mut().filter(|lane| lane.head.is_some());
        let oldest = waiting.min_by_key(|lane| lane.head.as_ref().map(|head| head.timestamp().to_millis()));
        let Some((message, lane)) = oldest.and_then(|lane| lane.head.take().zip(Some(lane))) else { break };
        lane.progress.take(&message, records);
    }
    Ok(())
}
