//! A sink as a part of the last stage.

use std::sync::{Arc, Mutex};

use super::Sink;
use super::outbox::{Courier, Incoming, Outgoing, SharedSink};
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Inlet, Mailbox, Outbox, Port, Route};
use crate::fault::{Flow, OpId, within};
use crate::sync::lock;

/// What stands between a distributed sink's name and its process, in every process but the first.
const PART: &str = " in process ";

/// Keeps one owned row for a sink. Rows are made in the stage's tasks, so the commit only moves them.
#[inline(always)]
pub fn collect<Row>(
    _: &Port<Row>,
    op: OpId,
    outlet: &mut Outbox<Vec<Row>>,
    row: impl FnOnce() -> Row,
) -> Flow {
    within(op, || Ok(outlet.parcels[0].push(row())))
}

pub struct Delivery<S, Row> {
    sink: SharedSink<S>,
    pub(crate) mailbox: Arc<Mailbox<Vec<Row>>>,
    /// Where an exactly-once sink's rows go, to reach it once they are stored.
    outgoing: Option<Outgoing<Row>>,
    /// The same sink under the names of processes that an earlier run had, and this one has not.
    orphans: Vec<Incoming<S, Row>>,
    /// Whether another process has this sink.
    is_elsewhere: bool,
}

impl<S, Row: Send + Sync> Delivery<S, Row> {
    pub fn new(place: Place, _: &Port<Row>, fields: &'static [&'static str], sink: S) -> Self {
        let sink = SharedSink { sink: Arc::new(Mutex::new(sink)), op: place.op, fields, checkpoint: None };
        Self {
            sink,
            mailbox: Mailbox::new(place, Route::Global),
            outgoing: None,
            orphans: Vec::new(),
            is_elsewhere: false,
        }
    }

    pub fn inlet(&self, input: usize) -> Inlet<Vec<Row>> {
        Inlet::new(&self.mailbox, input)
    }
}

impl<S: Sink<Row>, Row: Send + Sync> Delivery<S, Row> {
    pub(crate) fn is_distributed(&self) -> bool {
        lock(&self.sink.sink).is_distributed()
    }

    pub fn run(&mut self, step: &Step<'_>) -> Flow {
        let batch = step.context.batch;
        let write =
            |rows: &mut Vec<Row>| self.sink.call(step.run, batch, |sink, context| sink.write(rows, context));
        if self.outgoing.is_none() && lock(&self.sink.sink).takes_pieces() {
            return within(self.sink.op, || self.mailbox.take_each(step, write));
        }
        let mut rows = self.mailbox.fresh(0);
        self.mailbox.take_each(step, |more| {
            if rows.is_empty() {
                std::mem::swap(&mut rows, more)
            } else {
                rows.append(more)
            }
            Ok(())
        })?;
        match &mut self.outgoing {
            _ if rows.is_empty() => {}
            Some(outgoing) => within(self.sink.op, || outgoing.add(batch, &rows))?,
            None => write(&mut rows)?,
        }
        within(self.sink.op, || Ok(self.mailbox.keep(0, rows)))
    }
}

impl<S: Sink<Row>, Row: Send + Sync> Part for Delivery<S, Row> {
    type Task = Self;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        let (run, op) = (&hooks.run.clone(), self.sink.op);
        self.is_elsewhere = !run.seat.leads() && !self.is_distributed();
        let Some(ledger) = run.ledger.as_ref().filter(|_| !self.is_elsewhere) else { return Ok(()) };
        let unnamed = || ledger.first_free(|number| format!("sink {number}"));
        let name = ledger.name_of(op).map_or_else(unnamed, str::to_owned);
        #[cfg(feature = "cluster")]
        let name = match run.cluster.as_ref().filter(|_| !run.seat.leads()) {
            Some(membership) => {
                format!("{}{PART}{}", membership.sink_name(op)?.unwrap_or(name), run.seat.process)
            }
            None => name,
        };
        let parts = ledger.found.items.keys().filter(|_| run.seat.leads() && self.is_distributed());
        let process_of = |part: &str| part.strip_prefix(&name)?.strip_prefix(PART)?.parse::<usize>().ok();
        for part in Vec::from_iter(parts.filter(|part| process_of(part) >= Some(run.seat.processes))) {
            let orphan = within(op, || self.sink.clone().resume(part, ledger, run))?;
            self.orphans.extend(orphan.map(|(_, incoming)| incoming));
        }
        if let Some((outgoing, incoming)) = within(op, || self.sink.resume(&name, ledger, run))? {
            self.outgoing = Some(outgoing);
            hooks.couriers.push(Box::new(incoming));
            lock(&ledger.sink_names).insert(op, name);
        }
        Ok(())
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self> {
        let (run, has_orphans) = (step.run, !self.orphans.is_empty());
        for (mut orphan, ledger) in self.orphans.drain(..).zip(run.ledger.iter().cycle()) {
            // Opening it also keeps a paused process of the earlier run from writing under that name.
            orphan.sink.call(run, 0, S::resume).and_then(|_| orphan.sink.call(run, 0, S::open))?;
            let delivered = ledger
                .contain(|| ledger.commit(ledger.found.batch, run))
                .and_then(|()| orphan.deliver(ledger, run));
            delivered.and(orphan.sink.call(run, 0, |sink, _| sink.close()))?;
        }
        if has_orphans {
            drop(self.sink.call(run, 0, S::resume)?);
        }
        if !self.is_elsewhere {
            self.sink.call(run, 0, S::open)?;
        }
        if let (Some(ledger), Some(_)) = (&run.ledger, &self.outgoing) {
            self.sink.note_position(ledger, run)?;
        }
        let (sink, mailbox, outgoing) = (self.sink.clone(), self.mailbox.clone(), self.outgoing.take());
        Ok(Self { sink, mailbox, outgoing, orphans: Vec::new(), ..*self })
    }
}

impl<S: Sink<Row>, Row: Send + Sync> TaskPart for Delivery<S, Row> {
    fn close(&mut self, step: &Step<'_>) -> Flow {
        if self.is_elsewhere { Ok(()) } else { self.sink.call(step.run, 0, |sink, _| sink.close()) }
    }
}
