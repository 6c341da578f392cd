//! What all clients share: listening to librdkafka, and trying again until the timeout.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rdkafka::ClientContext;
use rdkafka::client::DefaultClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer as _, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use trident_runtime::BoxError;

use super::settings::{Secrets, Settings};

/// The id of a topic on a broker that is too old to have ids.
const NO_ID: &str = "AAAAAAAAAAAAAAAAAAAAAA";

/// The setting that makes a client log the lines from which its listener learns the topic's id.
pub const REPORT_IDS: (&str, &str) = ("debug", "metadata");

pub type Consumer = BaseConsumer<Listener>;

/// Nothing that is locked here is left half changed by a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn spawn(work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name("trident-kafka".into()).spawn(work)
}

/// Keeps what librdkafka reports on the side. Its calls only say that they timed out; the cause comes here.
pub struct Listener {
    secrets: Secrets,
    logs_debug: bool,
    /// The start of the line that gives the topic's id.
    id_line: String,
    events: AtomicUsize,
    /// Held from taking an event until it is noted.
    hearing: Mutex<()>,
    heard: Mutex<Heard>,
}

#[derive(Default)]
pub struct Heard {
    /// The last trouble with a broker.
    pub trouble: Option<String>,
    /// Whether a broker has refused our credentials, or we its certificate.
    pub is_rejected: bool,
    /// The topic's latest id, as Kafka's tools spell it. A topic that is created again gets another.
    pub topic_id: Option<String>,
    /// Why the first record that was not written was not.
    pub undelivered: Option<KafkaError>,
}

impl Listener {
    pub fn new(topic: &str, secrets: Secrets, logs_debug: bool) -> Self {
        let (events, hearing, heard) = Default::default();
        Self {
            secrets,
            logs_debug,
            id_line: format!("Topic {topic} changed id from "),
            events,
            hearing,
            heard,
        }
    }

    pub fn heard(&self) -> MutexGuard<'_, Heard> {
        lock(&self.heard)
    }

    /// Calls `poll`, which serves at most one event, until none is left.
    pub fn hear_all(&self, mut poll: impl FnMut()) -> MutexGuard<'_, Heard> {
        let _hearing = lock(&self.hearing);
        loop {
            let before = self.events.load(Ordering::Relaxed);
            poll();
            if self.events.load(Ordering::Relaxed) == before {
                return self.heard();
            }
        }
    }

    fn count_event(&self) {
        self.events.fetch_add(1, Ordering::Relaxed);
    }
}

/// Everything that a consumer has reported so far. Its records are in queues of their own.
pub fn hear(consumer: &Consumer) -> MutexGuard<'_, Heard> {
    consumer.context().hear_all(|| drop(consumer.poll(Duration::ZERO)))
}

impl ClientContext for Listener {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, line: &str) {
        self.count_event();
        // librdkafka goes on in a new topic of the same name. Its call for a topic's id is `DescribeTopics`, for which
        // rdkafka has no safe wrapper.
        if let Some((_, ids)) = line.split_once(&self.id_line) {
            let id = ids.rsplit(' ').next().filter(|&id| id != NO_ID);
            self.heard().topic_id = id.map(|id| id.replace('+', "-").replace('/', "_"));
        }
        // One set of settings serves consumers and producers, so each finds some that are not for it.
        if (self.logs_debug || !matches!(level, RDKafkaLogLevel::Debug)) && facility != "CONFWARN" {
            DefaultClientContext.log(level, facility, &self.secrets.hide(line));
        }
    }

    fn stats_raw(&self, _: &[u8]) {
        self.count_event();
    }

    fn error(&self, error: KafkaError, reason: &str) {
        self.count_event();
        let code = error.rdkafka_error_code();
        if !matches!(code, Some(Code::PartitionEOF | Code::AllBrokersDown)) {
            let mut heard = self.heard();
            let is_rejection = matches!(code, Some(Code::Authentication | Code::SSL));
            if is_rejection || !heard.is_rejected {
                (heard.trouble, heard.is_rejected) = (Some(self.secrets.hide(reason)), is_rejection);
            }
        }
    }
}

impl ConsumerContext for Listener {}

impl ProducerContext for Listener {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        self.count_event();
        if let Err((error, _)) = result {
            self.heard().undelivered.get_or_insert_with(|| error.clone());
        }
    }
}

/// Why an attempt failed.
pub enum Setback {
    /// Waiting may help.
    Passing(String),
    Final(String),
}

impl fmt::Display for Setback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Passing(cause) | Self::Final(cause)) = self;
        f.write_str(cause)
    }
}

impl From<KafkaError> for Setback {
    fn from(error: KafkaError) -> Self {
        let code = error.rdkafka_error_code();
        let cause = match (&error, code) {
            (KafkaError::Transaction(error), _) => error.string(),
            (_, Some(code)) => code.to_string(),
            (other, None) => other.to_string(),
        };
        match code {
            Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge) => Self::Final(format!(
                "{cause}; raise the topic's max.message.bytes, or set message.max.bytes to no more than that"
            )),
            Some(
                Code::TopicAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed
                | Code::InvalidTopic
                | Code::InvalidGroupId
                | Code::InvalidRecord
                | Code::InvalidTimestamp
                | Code::InvalidTransactionTimeout
                | Code::PolicyViolation
                | Code::UnsupportedFeature
                | Code::UnsupportedVersion,
            ) => Self::Final(cause),
            _ => Self::Passing(cause),
        }
    }
}

/// Calls `attempt` until it succeeds, or has failed for the whole timeout. It is told how long it may wait:
/// briefly at first, so that the cause of a failure is soon looked at.
pub fn patiently<T>(
    settings: &Settings,
    mut attempt: impl FnMut(Duration) -> Result<T, Setback>,
) -> Result<T, BoxError> {
    const PAUSE: Duration = Duration::from_millis(100);
    const FIRST_WAIT: Duration = Duration::from_secs(1);
    const LONGEST_WAIT: Duration = Duration::from_secs(8);

    let (timeout, mut wait) = (settings.timeout, FIRST_WAIT);
    // It counts from the first failure, since an attempt may have worked for long before that.
    let mut deadline = None;
    loop {
        let cause = match attempt(wait) {
            Ok(value) => return Ok(value),
            Err(Setback::Final(cause)) => return Err(settings.error(cause)),
            Err(Setback::Passing(cause)) => cause,
        };
        let now = Instant::now();
        let left = deadline.get_or_insert(now + timeout).saturating_duration_since(now);
        if left.is_zero() {
            return Err(settings.error(format!("out of reach for {timeout:?}: {cause}")));
        }
        std::thread::sleep(PAUSE);
        wait = (wait * 2).min(left).clamp(FIRST_WAIT, LONGEST_WAIT);
    }
}
