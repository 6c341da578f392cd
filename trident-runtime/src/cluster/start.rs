//! A cluster's start. Only the leader touches the checkpoint's store: followers read it through the leader, and
//! the leader takes it over once none of them has found a reason to refuse.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::message::{Bytes, Desk, Message, unexpected};
use super::{Membership, Transport};
use crate::checkpoint::{Store, Transaction};
use crate::driver::run::Run;
use crate::error::BoxError;
use crate::fault::{Fault, Flow, OpId, within};
use crate::sync::lock;
use crate::time::Nanos;

/// Connects `run` to the other processes. A follower gets the leader's clock, and the leader's checkpoint in place
/// of its own `store`.
pub(crate) fn join(
    (op, transport): (OpId, Box<dyn Transport>),
    run: &mut Run,
    store: Option<&mut Box<dyn Store>>,
) -> Flow<Option<Nanos>> {
    let outline = &run.running().outline;
    let reads_available = run.control.reads_available.load(Ordering::Relaxed);
    let topology =
        format!("{}checkpoint: {}\nrun_available: {reads_available}\n", outline.explain(), store.is_some());
    let lanes =
        run.gauges.sketch.blueprint.stages.iter().position(Option::is_none).expect("a graph commits") + 1;
    let connected = within(op, || {
        Membership::connect(op, transport, (&topology, lanes), &run.control).map_err(Fault::new)
    });
    let membership = run.cluster.insert(Arc::new(connected?)).clone();
    run.seat = membership.seat;
    if run.seat.leads() {
        return Ok(None);
    }
    let Message::Welcome { now, manifest } = membership.ask(0, Desk::Start, Message::Hello).wait()? else {
        return Err(unexpected());
    };
    if let Some(store) = store {
        *store = Box::new(LeadersStore { membership, manifest: manifest.map(|bytes| bytes.0) });
    }
    Ok(Some(now))
}

/// A follower's view of the checkpoint. What it has to store, it sends the leader with each batch.
struct LeadersStore {
    membership: Arc<Membership>,
    manifest: Option<Vec<u8>>,
}

impl Store for LeadersStore {
    fn lock(&mut self) -> Result<(), BoxError> {
        Ok(())
    }

    fn manifest(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        Ok(self.manifest.clone())
    }

    fn segment(&mut self, log: u64, index: u64) -> Result<Option<Vec<u8>>, BoxError> {
        match self.membership.ask(0, Desk::Start, Message::Segment { log, index }).wait() {
            Ok(Message::Bytes(segment)) => Ok(segment.map(|bytes| bytes.0)),
            other => Err(other.err().unwrap_or_else(unexpected).into_parts().1),
        }
    }

    fn commit(&mut self, _: &Transaction<'_>) -> Result<(), BoxError> {
        Ok(())
    }
}

impl Membership {
    /// What the leader's instance of a distributed sink is called in the checkpoint.
    pub fn sink_name(&self, op: OpId) -> Flow<Option<String>> {
        match self.ask(0, Desk::Start, Message::SinkName(op)).wait()? {
            Message::Name(name) => Ok(name),
            _ => Err(unexpected()),
        }
    }

    /// Returns once every process has built its graph, and the leader has called `begin`.
    pub fn agree(
        &self,
        run: &Run,
        now: Nanos,
        partitions: Vec<String>,
        begin: impl FnOnce() -> Flow,
    ) -> Flow {
        let ledger = run.ledger.as_ref();
        if !self.seat.leads() {
            let sinks = ledger.map(|ledger| ledger.sinks()).unwrap_or_default();
            let settings = lock(&self.settings).clone();
            return self.ask(0, Desk::Start, Message::Ready { partitions, settings, sinks }).wait().map(drop);
        }
        let (desk, mut ready) = (self.desk(Desk::Start), Vec::new());
        while ready.len() + 1 < self.seat.processes {
            let letter = desk.recv().map_err(|_| self.ended())?;
            let answer = match (&letter.message, ledger) {
                (Message::Hello, _) => {
                    Message::Welcome { now, manifest: ledger.map(|it| Bytes(it.for_follower())) }
                }
                (&Message::Segment { log, index }, Some(ledger)) => {
                    Message::Bytes(ledger.segment(log, index, run)?.map(Bytes))
                }
                (&Message::SinkName(op), Some(ledger)) => Message::Name(ledger.sink_name(op)),
                (Message::Ready { partitions: theirs, settings, sinks }, _) => {
                    self.compare_settings(letter.from, settings)?;
                    if *theirs != partitions {
                        let (from, [own, theirs]) =
                            (letter.from, [&partitions, theirs].map(|it| it.join(", ")));
                        return Err(Fault::new(format!(
                            "process 0 has the spout partitions {own}, but process {from} has {theirs}"
                        )));
                    }
                    ledger.map_or(Ok(()), |ledger| {
                        sinks.iter().try_for_each(|sink| ledger.claim_for_follower(sink))
                    })?;
                    ready.push(letter);
                    continue;
                }
                _ => return Err(unexpected()),
            };
            self.answer(&letter, Ok(answer));
        }
        begin()?;
        Ok(ready.iter().for_each(|letter| self.answer(letter, Ok(Message::Done))))
    }
}
