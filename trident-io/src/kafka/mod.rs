//! Kafka topics as spouts and sinks, on librdkafka.
//!
//! [`Kafka`] only describes a topic. `spout` and `sink` do the work, through the clients of `client` and the
//! questions of `probe`. `layout` says which field is which part of a record, for both.

mod client;
mod layout;
mod probe;
mod settings;
mod sink;
mod spout;

use std::fmt;
use std::time::Duration;

use trident_runtime::Time;

use self::layout::{Format, Layout};
use self::settings::Settings;

/// A Kafka topic, as a spout or as a sink. `docs/kafka.md` is the reference.
///
/// Fields called `key`, `value`, `partition`, `offset` and `timestamp` are those parts of a record. Under a
/// checkpoint the spout resumes where it was, and the sink writes each row exactly once.
///
/// ```no_run
/// use trident::prelude::*;
///
/// let totals = State::new("totals");
/// trident! {
///     spout orders(user: String, cents: u64) = Kafka::json("localhost:9092", "orders").group("billing");
///     orders
///         .group_by(user)
///         .persistent_aggregate(&totals, total = Sum(cents))
///         .sink(Kafka::json("localhost:9092", "totals").key("user"));
/// }
/// .run()?;
/// # Ok::<(), trident::Error>(())
/// ```
#[must_use]
pub struct Kafka {
    settings: Settings,
    layout: Layout,
    range: spout::Range,
    resends_if_unsure: bool,
    /// There once it has been started as a sink.
    output: Option<sink::Output>,
}

impl Kafka {
    /// A topic whose values are JSON. Fields that are no part of a record are the members of an object.
    ///
    /// `brokers` is `host:port`, or several with commas between.
    pub fn json(brokers: impl Into<String>, topic: impl Into<String>) -> Self {
        Self::new(brokers.into(), topic.into(), Format::Json)
    }

    /// A topic whose values are taken as they are: `String` or `Vec<u8>`, in an `Option` if they may be null.
    ///
    /// ```no_run
    /// use trident::prelude::*;
    ///
    /// trident! {
    ///     spout old(key: Option<Vec<u8>>, value: Option<Vec<u8>>) = Kafka::raw("old:9092", "events").until_end();
    ///     old.sink(Kafka::raw("new:9092", "events"));
    /// }
    /// .run()?;
    /// # Ok::<(), trident::Error>(())
    /// ```
    pub fn raw(brokers: impl Into<String>, topic: impl Into<String>) -> Self {
        Self::new(brokers.into(), topic.into(), Format::Raw)
    }

    fn new(brokers: String, topic: String, format: Format) -> Self {
        Self {
            settings: Settings::new(brokers, topic),
            layout: Layout { format, members: Vec::new(), key: None },
            range: spout::Range::default(),
            resends_if_unsure: false,
            output: None,
        }
    }

    /// Passes a setting on to librdkafka. Those that the guarantees rest on are refused at the start.
    /// Secrets are kept out of errors, logs and `Debug`.
    ///
    /// ```
    /// let orders = trident::Kafka::json("broker:9093", "orders")
    ///     .set("security.protocol", "SASL_SSL")
    ///     .set("sasl.mechanism", "SCRAM-SHA-512")
    ///     .set("sasl.username", "billing")
    ///     .set("sasl.password", "hunter2");
    /// assert!(!format!("{orders:?}").contains("hunter2"));
    /// ```
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.user.insert(name.into(), value.into());
        self
    }

    /// How long the brokers may be out of reach before the run fails: 30 seconds, unless this says otherwise.
    /// It is kept between a second and a year.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout.clamp(Duration::from_secs(1), Duration::from_secs(365 * 86_400));
        self
    }

    /// Makes these fields members of the JSON object, although they are called like parts of a record.
    pub fn members(mut self, fields: impl IntoIterator<Item: Into<String>>) -> Self {
        self.layout.members.extend(fields.into_iter().map(Into::into));
        self
    }

    /// For a spout: mirrors what is committed to this consumer group, so that lag tools can see it. The spout
    /// does not join the group, and never starts from its offsets.
    pub fn group(self, group: impl Into<String>) -> Self {
        self.set("group.id", group)
    }

    /// For a spout: starts each partition at its first record of `time` or later. A checkpoint's position comes
    /// first.
    pub fn since(mut self, time: impl Time) -> Self {
        self.range.since = Some(time.to_nanos().max(0).cast_unsigned().div_ceil(1_000_000).cast_signed());
        self
    }

    /// For a spout: ends where the topic ends at the start of the run, as a file does.
    pub fn until_end(mut self) -> Self {
        self.range.until_end = true;
        self
    }

    /// For a sink: makes this field the record's key. In JSON it stays a member too.
    pub fn key(mut self, field: impl Into<String>) -> Self {
        self.layout.key = Some(field.into());
        self
    }

    /// For a sink under a checkpoint: if Kafka has forgotten whether it got the last rows before a crash, writes
    /// them, perhaps for the second time. By default that start is refused.
    pub fn resend_if_unsure(mut self) -> Self {
        self.resends_if_unsure = true;
        self
    }
}

/// The same description, not started.
impl Clone for Kafka {
    fn clone(&self) -> Self {
        Self { settings: self.settings.clone(), layout: self.layout.clone(), output: None, ..*self }
    }
}

impl fmt::Debug for Kafka {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kafka")
            .field("topic", &format_args!("{}", self.settings))
            .field("format", &self.layout.format)
            .field("settings", &self.settings.user.keys())
            .finish_non_exhaustive()
    }
}
