//! A sink as a part of the last stage.

use std::sync::{Arc, Mutex};

use super::Sink;
use super::outbox::{Outgoing, SharedSink};
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Inlet, Mailbox, Outbox, Port, Route};
use crate::fault::{Flow, OpId, within};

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
    mailbox: Arc<Mailbox<Vec<Row>>>,
    /// Where an exactly-once sink's rows go, to reach it once they are stored.
    outgoing: Option<Outgoing<Row>>,
}

impl<S, Row: Send + Sync> Delivery<S, Row> {
    pub fn new(place: Place, _: &Port<Row>, fields: &'static [&'static str], sink: S) -> Self {
        let sink = SharedSink { sink: Arc::new(Mutex::new(sink)), op: place.op, fields, checkpoint: None };
        Self { sink, mailbox: Mailbox::new(place, Route::Global), outgoing: None }
    }

    pub fn inlet(&self, input: usize) -> Inlet<Vec<Row>> {
        Inlet::new(&self.mailbox, input)
    }
}

impl<S: Sink<Row>, Row: Send + Sync> Delivery<S, Row> {
    pub fn run(&mut self, step: &Step<'_>) -> Flow {
        let (mut rows, batch) = (self.mailbox.fresh(0), step.context.batch);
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
            None => self.sink.call(step.run, batch, |sink, context| sink.write(&mut rows, context))?,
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
        let run = hooks.run.clone();
        let Some(ledger) = &run.ledger else { return Ok(()) };
        if let Some((outgoing, courier)) = within(self.sink.op, || self.sink.resume(ledger, &run))? {
            self.outgoing = Some(outgoing);
            hooks.couriers.push(courier);
        }
        Ok(())
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self> {
        self.sink.call(step.run, 0, S::open)?;
        if let (Some(ledger), Some(_)) = (&step.run.ledger, &self.outgoing) {
            self.sink.note_position(ledger, step.run)?;
        }
        Ok(Self { sink: self.sink.clone(), mailbox: self.mailbox.clone(), outgoing: self.outgoing.take() })
    }
}

impl<S: Sink<Row>, Row: Send + Sync> TaskPart for Delivery<S, Row> {
    fn close(&mut self, step: &Step<'_>) -> Flow {
        self.sink.call(step.run, 0, |sink, _| sink.close())
    }
}
