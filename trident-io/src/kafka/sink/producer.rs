//! An idempotent producer whose waits all end: it gives up when no record gets through for the whole timeout.

use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _, PurgeConfig};
use trident_runtime::BoxError;

use super::record::Record;
use crate::kafka::client::{Heard, Listener, Setback};
use crate::kafka::settings::Settings;

/// librdkafka's own `flush` looks only every 100 ms.
const STEP: Duration = Duration::from_micros(200);
/// A transaction outlasts an outage that is ridden out, within what brokers allow by default.
const TRANSACTION_TIMEOUTS: (Duration, Duration) = (Duration::from_secs(60), Duration::from_secs(900));

pub struct Producer {
    pub client: Arc<BaseProducer<Listener>>,
    topic: String,
    timeout: Duration,
}

impl Producer {
    pub fn new(settings: &Settings, transactional_id: Option<&str>) -> Result<Self, BoxError> {
        let (shortest, longest) = TRANSACTION_TIMEOUTS;
        let transaction_timeout = (settings.timeout * 2).clamp(shortest, longest).as_millis().to_string();
        let mut defaults = vec![("partitioner", "murmur2_random")];
        let mut fixed = vec![("enable.idempotence", "true"), ("delivery.report.only.error", "true")];
        match transactional_id {
            Some(id) => {
                defaults.push(("transaction.timeout.ms", &transaction_timeout));
                // With `rebootstrap`, offsets that are sent during an outage are never answered. A producer that
                // fails is replaced, which starts from the bootstrap brokers too.
                fixed.extend([("transactional.id", id), ("metadata.recovery.strategy", "none")]);
            }
            // A record that timed out alone would leave a gap among the others.
            None => defaults.push(("message.timeout.ms", "0")),
        }
        let client = Arc::new(settings.client(&defaults, &fixed)?);
        Ok(Self { client, topic: settings.topic.clone(), timeout: settings.timeout })
    }

    /// Learns the topic's partitions, for which the first records would otherwise wait.
    pub fn connect(&self, wait: Duration) -> Result<(), Setback> {
        let metadata = self.client.client().fetch_metadata(Some(&self.topic), wait);
        metadata.map(drop).map_err(|_| Setback::Passing(self.trouble()))
    }

    /// Queues a record, and waits while the queue is full.
    #[inline]
    pub fn send(&self, Record { partition, timestamp, key, value }: Record<'_>) -> Result<(), Setback> {
        let mut was_empty = false;
        loop {
            let record =
                BaseRecord { partition, timestamp, key, payload: value, ..BaseRecord::to(&self.topic) };
            match self.client.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(Code::QueueFull), _)) => {
                    let queued = self.client.in_flight_count();
                    if std::mem::replace(&mut was_empty, queued == 0) {
                        return Err(Setback::Final(
                            "a record is larger than queue.buffering.max.kbytes".into(),
                        ));
                    }
                    self.wait_until_at_most(queued - 1)?;
                }
                // An earlier record's failure is the cause of this one's.
                Err((error, _)) => return self.check().and(Err(error.into())),
            }
        }
    }

    /// Waits until the brokers have every record.
    pub fn flush(&self) -> Result<(), Setback> {
        self.wait_until_at_most(0)
    }

    /// Gives up the open transaction, if the brokers can be told within `wait`.
    pub fn abort(&self, wait: Duration) {
        // librdkafka aborts only once every record's failure has been heard.
        let deadline = Instant::now() + wait;
        self.client.purge(PurgeConfig::default().queue());
        while self.client.in_flight_count() > 0 && Instant::now() < deadline {
            self.client.poll(Duration::from_millis(1));
        }
        let _ = self.client.abort_transaction(wait);
    }

    fn wait_until_at_most(&self, in_flight: i32) -> Result<(), Setback> {
        let (mut fewest, mut since) = (i32::MAX, Instant::now());
        loop {
            self.check()?;
            // A record that has failed counts until `check` has heard of it.
            let left = self.client.in_flight_count();
            if left <= in_flight.max(0) {
                return Ok(());
            } else if left < fewest {
                (fewest, since) = (left, Instant::now());
            } else if since.elapsed() >= self.timeout {
                return Err(Setback::Final(format!(
                    "out of reach for {:?}: {}",
                    self.timeout,
                    self.trouble()
                )));
            }
            // An outage is waited out at leisure.
            std::thread::sleep(STEP.max(since.elapsed() / 100).min(STEP * 100));
        }
    }

    /// Why the brokers do not answer, as far as that is known.
    pub fn trouble(&self) -> String {
        self.hear().trouble.clone().unwrap_or_else(|| "no broker answers".into())
    }

    fn hear(&self) -> MutexGuard<'_, Heard> {
        self.client.context().hear_all(|| self.client.poll(Duration::ZERO))
    }

    /// Fails if a record has, or the producer.
    fn check(&self) -> Result<(), Setback> {
        let undelivered = self.hear().undelivered.clone();
        match (undelivered, self.client.client().fatal_error()) {
            (Some(error), _) => Err(error.into()),
            (None, Some((code, _))) => Err(KafkaError::Global(code).into()),
            (None, None) => Ok(()),
        }
    }
}
