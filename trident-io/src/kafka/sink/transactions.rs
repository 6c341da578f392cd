//! Exactly once: each write is a Kafka transaction that also moves the sink's *marker* to its last batch.
//!
//! The marker is the offset of a consumer group that only this sink has, with the run's epoch as its metadata.
//! Whenever a producer starts, which fences all earlier ones and settles their transactions, the marker is read
//! again. So a commit whose outcome is unknown is never guessed at.
//!
//! Kafka forgets a marker that is not written for a week. It is written before the first row is stored, and then
//! regularly; so if it is gone, it has expired, and does not mean that nothing was written. It also
//! goes with its topic, so each write first makes sure that the topic is still the same.

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, Sender, bounded};
use rdkafka::Offset;
use rdkafka::consumer::Consumer as _;
use rdkafka::producer::Producer as _;
use trident_runtime::{BoxError, Packed, SinkCheckpoint};

use super::producer::Producer;
use super::record::Record;
use crate::kafka::client::{REPORT_IDS, Setback, lock, patiently, spawn};
use crate::kafka::probe::{Probe, RECREATED, check_same_topic, number};
use crate::kafka::settings::Settings;

const EPOCH: &str = "epoch ";
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

/// What the checkpoint stores of the sink. This spelling is part of the stored format.
pub fn position(settings: &Settings) -> String {
    match settings.get("transactional.id") {
        Some(prefix) => format!("topic {} with the prefix {prefix}", settings.topic),
        None => format!("topic {}", settings.topic),
    }
}

#[derive(Clone, Copy)]
struct Marker {
    batch: u64,
    epoch: u64,
}

pub struct Writer {
    /// Both the transactional id and the group.
    id: String,
    epoch: u64,
    /// It waits for a transaction that moves the marker to end.
    probe: Probe,
    /// The id that the topic had when the sink opened.
    topic_id: Option<String>,
    /// The last batch that is known to be in the topic.
    written: u64,
    /// Whether the checkpoint is yet to hear of this sink, so that a marker is one of a forgotten namesake.
    is_new: bool,
    /// `None` after a failure, which leaves its state unknown.
    producer: Option<Producer>,
}

impl Writer {
    /// Finds out what has been written, and changes nothing.
    pub fn resume(settings: &Settings, checkpoint: &SinkCheckpoint, resends: bool) -> Result<Self, BoxError> {
        let SinkCheckpoint { id, name, epoch, delivered, has_undelivered, .. } = checkpoint;
        let forget = format!("`store.forget({name:?})`");
        if let Some(stored) = checkpoint.position.as_ref().filter(|&stored| *stored != position(settings)) {
            return Err(settings.error(format!(
                "in the checkpoint, {name:?} writes to {stored}; put that back, or let it go with {forget}"
            )));
        }
        let id = format!("{}-{id}-{name}", settings.get("transactional.id").unwrap_or("trident"));
        let probe = |isolation| {
            Probe::new(settings, &[REPORT_IDS, ("group.id", &id), ("isolation.level", isolation)])
        };
        let (hasty, probe) = (probe("read_uncommitted")?, probe("read_committed")?);
        let is_new = checkpoint.position.is_none();

        // A killed run's open transaction ends only in `open`, so that must not be waited for. But a committed
        // one may take a moment to show, and only that can leave the marker behind the checkpoint.
        let read =
            |probe| patiently(settings, |wait| Ok(read_marker(probe, wait)?.map(|marker| marker.batch)));
        let marked = match if is_new { Some(*delivered) } else { read(&hasty)? } {
            Some(batch) if batch >= *delivered => Some(batch),
            None if !has_undelivered => None,
            _ => read(&probe)?,
        };
        if marked.is_none() && *has_undelivered && !resends {
            return Err(settings.error(format!(
                "the last run of {name:?} ended while it wrote the batches after {delivered}, and Kafka no longer knows whether it got them: the offsets of the group {id:?} have expired or been deleted\n\
                 if the last rows are in the topic, go on with {forget}; to write them, perhaps for the second time, say `.resend_if_unsure()`"
            )));
        }
        // Retention leaves a topic's ends where they are, so this is not the one that got the rows.
        if marked.is_none() && !has_undelivered && *delivered > 0 && is_unused(&hasty)? {
            return Err(settings.error(format!(
                "{RECREATED}: {name:?} has written rows, and this topic has never had any\n\
                 to go on without them, say {forget}"
            )));
        }
        let written = marked.unwrap_or(*delivered);
        Ok(Self { id, epoch: *epoch, probe, topic_id: None, written, is_new, producer: None })
    }

    pub fn written(&self) -> u64 {
        self.written
    }

    /// Writes the batches that are not in the topic yet. With none, it only renews the marker.
    fn write(&mut self, batches: &[Packed<'_>]) -> Result<(), BoxError> {
        patiently(&self.probe.settings.clone(), |wait| self.attempt(batches, wait))
    }

    fn attempt(&mut self, batches: &[Packed<'_>], wait: Duration) -> Result<(), Setback> {
        self.check_topic(wait)?;
        let producer = self.producer.take().map_or_else(|| self.start_producer(wait), Ok)?;
        let due = &batches[batches.partition_point(|batch| batch.batch <= self.written)..];
        let (client, last) = (&producer.client, due.last().map_or(self.written, |batch| batch.batch));
        client.begin_transaction()?;
        let sent = self.send(&producer, due, last);
        if let Err(Setback::Final(_)) = sent {
            // Readers would otherwise wait behind the transaction until it times out.
            producer.abort(wait);
        }
        sent?;
        client.commit_transaction(self.patience())?;
        (self.written, self.producer) = (last, Some(producer));
        Ok(())
    }

    /// The producer cannot tell: it writes by name, and a broker takes its records for a new topic too.
    fn check_topic(&mut self, wait: Duration) -> Result<(), Setback> {
        self.probe.partitions(wait)?;
        let id = self.probe.topic_id();
        check_same_topic(self.topic_id.as_deref(), id.as_deref()).map_err(Setback::Final)?;
        Ok(self.topic_id = self.topic_id.take().or(id))
    }

    fn send(&self, producer: &Producer, batches: &[Packed<'_>], last: u64) -> Result<(), Setback> {
        for &Packed { mut bytes, .. } in batches {
            while !bytes.is_empty() {
                let damaged = || Setback::Final("the checkpoint holds rows of another kind of sink".into());
                producer.send(Record::unpack(&mut bytes).ok_or_else(damaged)?)?;
            }
        }
        let marker = self.probe.list([(0, Offset::Offset(last.cast_signed()))])?;
        marker.elements().iter_mut().for_each(|marker| marker.set_metadata(format!("{EPOCH}{}", self.epoch)));
        let group = self.probe.consumer.group_metadata().expect("the probe has a group");
        // This call outlasts its timeout while the broker is away, so it is made on a thread that can be left
        // behind. That is safe, since no commit follows then.
        let (client, patience, (answer, answered)) = (producer.client.clone(), self.patience(), bounded(1));
        let deadline = Instant::now() + patience;
        let call = move || drop(answer.send(client.send_offsets_to_transaction(&marker, &group, patience)));
        let thread = spawn(call).map_err(|error| Setback::Final(error.to_string()))?;
        // It is awaited even if a record fails, because librdkafka refuses to abort while the call is under way.
        let (flushed, marked) = (producer.flush(), answered.recv_deadline(deadline));
        flushed?;
        let marked = marked.map_err(|_| Setback::Passing(producer.trouble()))?;
        let _ = thread.join();
        Ok(marked?)
    }

    fn start_producer(&mut self, wait: Duration) -> Result<Producer, Setback> {
        let producer = Producer::new(&self.probe.settings, Some(&self.id));
        let producer = producer.map_err(|error| Setback::Final(error.to_string()))?;
        producer.connect(wait)?;
        producer.client.init_transactions(self.patience())?;
        match read_marker(&self.probe, self.patience())? {
            // This has fenced that run, which gets over it by the same steps.
            Some(marker) if marker.epoch > self.epoch => {
                return Err(Setback::Final("a later run of this checkpoint has taken the sink over".into()));
            }
            Some(marker) if !self.is_new => self.written = self.written.max(marker.batch),
            _ => {}
        }
        self.is_new = false;
        Ok(producer)
    }

    /// How long a call may wait. librdkafka itself tries those of the transaction API again meanwhile.
    fn patience(&self) -> Duration {
        self.probe.settings.timeout.min(LONGEST_SILENCE)
    }
}

fn is_unused(probe: &Probe) -> Result<bool, BoxError> {
    let ends = patiently(&probe.settings, |wait| probe.ends(wait))?;
    Ok(ends.iter().all(|&end| end == 0))
}

fn read_marker(probe: &Probe, wait: Duration) -> Result<Option<Marker>, Setback> {
    let answer =
        probe.explain(probe.consumer.committed_offsets(probe.list([(0, Offset::Invalid)])?, wait))?;
    let elements = answer.elements();
    let element = elements.first().ok_or(Setback::Passing("the answer is empty".into()))?;
    element.error()?;
    Ok(number(element.offset()).map(|batch| {
        let epoch = element.metadata().strip_prefix(EPOCH).and_then(|epoch| epoch.parse().ok());
        Marker { batch: batch.cast_unsigned(), epoch: epoch.unwrap_or(0) }
    }))
}

/// An open writer, and the thread that keeps its marker from expiring while there are no rows.
pub struct Transactions {
    writer: Arc<Mutex<Writer>>,
    /// Each write tells the thread to begin its wait again, and dropping the sender ends it.
    renewer: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Transactions {
    pub fn open(mut writer: Writer) -> Result<Self, BoxError> {
        writer.write(&[])?;
        let silence = writer.patience();
        let (writer, (wrote, writes)) = (Arc::new(Mutex::new(writer)), bounded(1));
        let renewed = writer.clone();
        let thread = spawn(move || {
            loop {
                match writes.recv_timeout(silence) {
                    Ok(()) => {}
                    // A failure leaves no producer, and the next write meets its cause.
                    Err(RecvTimeoutError::Timeout) => {
                        drop(lock(&renewed).attempt(&[], Duration::from_secs(1)))
                    }
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        })?;
        Ok(Self { writer, renewer: Some((wrote, thread)) })
    }

    pub fn write(&self, batches: &[Packed<'_>]) -> Result<(), BoxError> {
        if let Some((wrote, _)) = &self.renewer {
            let _ = wrote.try_send(());
        }
        lock(&self.writer).write(batches)
    }
}

impl Drop for Transactions {
    fn drop(&mut self) {
        if let Some((wrote, thread)) = self.renewer.take() {
            drop(wrote);
            let _ = thread.join();
        }
    }
}
