//! What the open sources of one spout share: the client that fetches, and a thread that watches.
//!
//! librdkafka reconnects for ever, and in silence. The watcher is what notices that the brokers stay away, or that
//! partitions have been added. It also mirrors offsets to the group, so that no source waits for that.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded};
use rdkafka::Offset;
use rdkafka::consumer::{CommitMode, Consumer as _};
use rdkafka::error::RDKafkaErrorCode as Code;
use trident_runtime::BoxError;

use super::prefetch;
use super::topic::Topic;
use crate::kafka::client::{Consumer, REPORT_IDS, Setback, hear, lock, patiently, spawn};
use crate::kafka::probe::Probe;

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub struct Session {
    pub fetcher: Arc<Consumer>,
    view: Arc<Mutex<View>>,
    /// Dropping the sender ends the thread.
    watcher: Option<(Sender<()>, JoinHandle<()>)>,
}

/// Where the watcher and the sources meet.
#[derive(Default)]
pub struct View {
    /// Each partition's end, when the brokers last answered.
    pub ends: Vec<i64>,
    /// How often they have answered.
    pub looks: u64,
    pub is_out_of_reach: bool,
    pub failure: Option<String>,
    /// What is committed and not yet mirrored.
    pub to_mirror: BTreeMap<i32, i64>,
    /// They wake the sources when any of this changes.
    pub bells: Vec<Sender<()>>,
}

impl Session {
    pub fn start(topic: &Arc<Topic>) -> Result<Self, BoxError> {
        let prefetch = prefetch::defaults(&topic.kafka.settings, topic.sources);
        // librdkafka assigns partitions only to a client that has a group. Nothing is committed to this one.
        let mut defaults = vec![("group.id", "trident")];
        defaults.extend(prefetch.iter().map(|(name, value)| (*name, value.as_str())));
        let fixed = [
            REPORT_IDS,
            ("auto.offset.reset", "error"),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", "true"),
            ("isolation.level", "read_committed"),
        ];
        let fetcher: Arc<Consumer> = Arc::new(topic.kafka.settings.client(&defaults, &fixed)?);
        let view = Arc::new(Mutex::new(View { ends: topic.survey()?.ends.clone(), ..View::default() }));
        let (keep_going, stopped) = bounded(0);
        let (probe, topic) = (topic.probe()?.clone(), topic.clone());
        let watcher = Watcher { topic, probe, fetcher: fetcher.clone(), view: view.clone(), stopped };
        let thread = spawn(move || watcher.run())?;
        Ok(Self { fetcher, view, watcher: Some((keep_going, thread)) })
    }

    pub fn view(&self) -> MutexGuard<'_, View> {
        lock(&self.view)
    }

    /// Mirrors the last offsets, and ends the watcher. Returns its failure, if no source has heard of it.
    pub fn end(&mut self) -> Result<(), BoxError> {
        let Some((keep_going, thread)) = self.watcher.take() else { return Ok(()) };
        drop(keep_going);
        thread.join().map_err(|_| "the thread that watches Kafka has panicked")?;
        self.view().failure.take().map_or(Ok(()), |failure| Err(failure.into()))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

struct Watcher {
    topic: Arc<Topic>,
    probe: Arc<Probe>,
    fetcher: Arc<Consumer>,
    view: Arc<Mutex<View>>,
    stopped: Receiver<()>,
}

impl Watcher {
    fn run(self) {
        if let Err(failure) = self.watch() {
            self.publish(|view| view.failure = Some(failure.to_string()));
        }
    }

    fn watch(&self) -> Result<(), BoxError> {
        while self.stopped.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
            if !self.look()? {
                return Ok(());
            }
            self.mirror()?;
        }
        self.mirror()
    }

    /// Asks every partition's leader for its end. `false` if the run has ended while they were out of reach.
    fn look(&self) -> Result<bool, BoxError> {
        let ends = patiently(&self.probe.settings, |wait| {
            // Its reports would pile up while no source reads.
            drop(hear(&self.fetcher));
            let ends = self.probe.ends(wait);
            if ends.is_err() {
                self.publish(|view| view.is_out_of_reach = true);
                if self.stopped.try_recv() == Err(TryRecvError::Disconnected) {
                    return Ok(None);
                }
            }
            ends.map(Some)
        })?;
        let Some(ends) = ends else { return Ok(false) };
        self.topic.check_id(self.probe.topic_id().as_deref())?;
        self.publish(|view| (view.ends, view.looks, view.is_out_of_reach) = (ends, view.looks + 1, false));
        Ok(true)
    }

    fn mirror(&self) -> Result<(), BoxError> {
        let (settings, due) = (&self.probe.settings, lock(&self.view).to_mirror.clone());
        let Some(group) = settings.get("group.id").filter(|_| !due.is_empty()) else { return Ok(()) };
        let offsets =
            self.probe.list(due.iter().map(|(&partition, &next)| (partition, Offset::Offset(next))))?;
        let Err(error) = self.probe.consumer.commit(&offsets, CommitMode::Sync) else {
            return Ok(lock(&self.view).to_mirror.retain(|partition, next| due.get(partition) != Some(next)));
        };
        let cause = match (error.rdkafka_error_code(), error.into()) {
            (Some(Code::UnknownMemberId), _) => {
                "other consumers are in it; give the spout a group of its own".into()
            }
            (_, Setback::Final(cause)) => cause,
            // Only lag tools depend on it, and the next look tries again.
            (_, Setback::Passing(_)) => return Ok(()),
        };
        Err(settings.error(format!("cannot mirror offsets to the group {group:?}: {cause}")))
    }

    fn publish(&self, change: impl FnOnce(&mut View)) {
        let mut view = lock(&self.view);
        change(&mut view);
        view.bells.iter().for_each(ring);
    }
}

/// A bell that has not been heard yet need not ring again.
pub fn ring(bell: &Sender<()>) {
    let _ = bell.try_send(());
}
