//! Where a topic is, and what its clients are told. Nothing here ever shows a secret.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use rdkafka::config::{ClientConfig, FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::KafkaError;
use trident_runtime::BoxError;

use super::client::Listener;

/// The settings that users may not change, each with the reason.
const RESERVED: &[(&str, &str)] = &[
    ("auto.offset.reset", "a spout starts at the start, at `since` or at its checkpoint, and skips nothing"),
    ("bootstrap.servers", "the brokers are the first argument of `Kafka::json` and `Kafka::raw`"),
    ("delivery.report.only.error", "the sink keeps track of its records itself"),
    ("enable.auto.commit", "offsets are mirrored to the `group` once their batch is committed"),
    ("enable.idempotence", "the sink is always idempotent"),
    ("enable.partition.eof", "the spout has to know when it has caught up"),
    ("isolation.level", "the spout reads committed records only"),
    ("metadata.broker.list", "the brokers are the first argument of `Kafka::json` and `Kafka::raw`"),
];

/// librdkafka's other names for settings that have defaults here. rdkafka passes settings on in no fixed order, so
/// under two names either might win.
const ALIASES: &[(&str, &str)] = &[
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("fetch.message.max.bytes", "max.partition.fetch.bytes"),
];

/// A setting with one of these in its name holds a secret.
const SECRET_WORDS: &[&str] = &["pass", "secret", "pem", "jaas", "oauthbearer.config"];

#[derive(Clone)]
pub struct Settings {
    brokers: String,
    pub topic: String,
    pub timeout: Duration,
    pub user: BTreeMap<String, String>,
}

impl Settings {
    pub fn new(brokers: String, topic: String) -> Self {
        Self { brokers, topic, timeout: Duration::from_secs(30), user: BTreeMap::new() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.user.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.get(name)?.trim().parse().ok()
    }

    /// An error that says which topic it is about.
    pub fn error(&self, cause: impl fmt::Display) -> BoxError {
        format!("{self}: {cause}").into()
    }

    /// A client with `defaults`, which the user's settings override, and `fixed`, which override those.
    pub fn client<Client: FromClientConfigAndContext<Listener>>(
        &self,
        defaults: &[(&str, &str)],
        fixed: &[(&str, &str)],
    ) -> Result<Client, BoxError> {
        self.check().map_err(|cause| self.error(cause))?;
        let secrets = Secrets::of(self);
        let listener = Listener::new(&self.topic, secrets.clone(), self.get("debug").is_some());
        self.config(defaults, fixed).create_with_context(listener).map_err(|error| match error {
            // The description may quote the value, or a part of it. A misspelt name hides that it is a secret.
            KafkaError::ClientConfig(_, description, name, _) => {
                self.error(if description.starts_with("No such") {
                    format!("librdkafka has no setting {name:?}")
                } else if is_secret(&name) {
                    format!("librdkafka refuses the setting {name:?}")
                } else {
                    secrets.hide(description.trim_end())
                })
            }
            other => self.error(secrets.hide(&other.to_string())),
        })
    }

    fn config(&self, defaults: &[(&str, &str)], fixed: &[(&str, &str)]) -> ClientConfig {
        let common = [
            ("bootstrap.servers", &*self.brokers),
            ("client.id", "trident"),
            ("allow.auto.create.topics", "false"),
            // By default a broker that is back is found up to 10 seconds later.
            ("reconnect.backoff.max.ms", "1000"),
            ("socket.keepalive.enable", "true"),
            ("socket.nagle.disable", "true"),
        ];
        // `transactional.id` is only a prefix, which the one client that needs it is given in `fixed`.
        let user = self.user.iter().filter(|(name, _)| *name != "transactional.id");
        let user = user.map(|(name, value)| (usual_name(name), value.as_str()));
        let all = common.into_iter().chain(defaults.iter().copied()).chain(user).chain(fixed.iter().copied());
        let mut config: ClientConfig = all.map(|(name, value)| (name.into(), value.into())).collect();
        if let Some((own, wanted)) = config.get("debug").zip(self.get("debug")) {
            config.set("debug", format!("{own},{wanted}"));
        }
        config.set_log_level(RDKafkaLogLevel::Debug);
        config
    }

    fn check(&self) -> Result<(), String> {
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..250).contains(&self.topic.len()) || !self.topic.chars().all(is_legal) {
            return Err("a topic's name has 1 to 249 letters, digits, `.`, `_` and `-`".into());
        }
        if self.brokers.trim().is_empty() || self.brokers.contains('@') {
            return Err("write the brokers as `host:port,host:port`, and give credentials with `set`".into());
        }
        // librdkafka also knows some settings under the prefix `topic.`.
        let is_set =
            |name: &str| self.user.keys().any(|set| set.strip_prefix("topic.").unwrap_or(set) == name);
        match RESERVED.iter().find(|(name, _)| is_set(name)) {
            Some((name, reason)) => Err(format!("{name:?} cannot be set: {reason}")),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let without_credentials = self.brokers.rsplit('@').next().unwrap_or_default();
        write!(f, "Kafka topic {:?} at {without_credentials}", self.topic)
    }
}

fn usual_name(name: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, usual)| usual)
}

fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The values that no message may hold.
#[derive(Clone)]
pub struct Secrets(Vec<String>);

impl Secrets {
    fn of(settings: &Settings) -> Self {
        let secret = settings.user.iter().filter(|(name, value)| is_secret(name) && !value.is_empty());
        Self(secret.map(|(_, value)| value.clone()).collect())
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_beats_its_default_under_either_name() {
        for &(alias, usual) in ALIASES {
            let mut settings = Settings::new("broker:9092".into(), "orders".into());
            settings.user.insert(alias.into(), "4321".into());
            // Each map has an order of its own.
            for _ in 0..20 {
                let config = settings.config(&[(usual, "1234")], &[]).create_native_config().unwrap();
                assert_eq!([alias, usual].map(|name| config.get(name).unwrap()), ["4321"; 2]);
            }
        }
    }
}
