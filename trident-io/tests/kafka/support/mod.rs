//! Servers, topics, and ways to wait for them.

mod server;
mod topic;

use std::time::{Duration, Instant};

pub use self::server::{PASSWORD, Server, USER, shared};
pub use self::topic::{Topic, block_on};

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !is_so() {
        assert!(Instant::now() < deadline, "it has not come about that {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[track_caller]
pub fn receive<T>(rows: &crossbeam_channel::Receiver<T>, count: usize) -> Vec<T> {
    (0..count).map(|_| rows.recv_timeout(PATIENCE).expect("a row should come")).collect()
}

/// Asserts that a run has failed, with all of `phrases` in its message, and returns that.
#[track_caller]
pub fn fails_with<T: std::fmt::Debug>(result: trident::Result<T>, phrases: &[&str]) -> String {
    let error = result.expect_err("the run should fail");
    let message = error.to_string();
    for phrase in phrases {
        assert!(message.contains(phrase), "{phrase:?} is not in: {message}");
    }
    format!("{message} {error:?}")
}

pub fn sorted<T: Ord>(mut rows: Vec<T>) -> Vec<T> {
    rows.sort();
    rows
}

/// Reads the values that a topic has now.
pub fn values(kafka: trident::Kafka, store: Option<trident::Sqlite>) -> trident::Result<Vec<String>> {
    let mut values = Vec::new();
    trident::trident! {
        checkpoint store;
        spout records(value: String) = kafka;
        records.sink(&mut values);
    }
    .run_available()?;
    Ok(values)
}

/// Goes on reading a topic's values, in the background.
pub fn follow(
    kafka: trident::Kafka,
    store: Option<trident::Sqlite>,
) -> (trident::Handle, crossbeam_channel::Receiver<String>) {
    let (sender, values) = crossbeam_channel::unbounded();
    let topology = trident::trident!(move {
        checkpoint store;
        spout records(value: String) = kafka;
        records.sink(sender);
    });
    (topology.spawn().unwrap(), values)
}

/// Writes what is fed to a topic, in the background.
pub fn feed(
    kafka: trident::Kafka,
    store: Option<Box<dyn trident::checkpoint::Store>>,
) -> trident::Result<(trident::Handle, trident::Feeder<String>)> {
    let feeder = trident::Feeder::new();
    let fed = feeder.clone();
    let topology = trident::trident!(move {
        checkpoint store;
        spout lines(line: String) = &fed;
        lines.sink(kafka);
    });
    Ok((topology.spawn()?, feeder))
}

/// A place for a checkpoint.
pub struct Checkpoint(tempfile::TempDir);

impl Checkpoint {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> std::path::PathBuf {
        self.0.path().join("checkpoint.db")
    }

    pub fn store(&self) -> trident::Sqlite {
        trident::Sqlite::open(self.path()).unwrap()
    }

    pub fn boxed(&self) -> Option<Box<dyn trident::checkpoint::Store>> {
        Some(Box::new(self.store()))
    }
}
