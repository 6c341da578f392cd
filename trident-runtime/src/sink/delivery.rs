//! A sink as a part of the last stage.

use std::sync::{Arc, Mutex};

use super::Sink;
#[cfg(feature = "checkpoint")]
use super::exactly_once::ExactlyOnce;
use super::shared::SharedSink;
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Inlet, Mailbox, Outbox, Port, Route};
use crate::fault::{Flow, OpId, within};
use crate::memory;
use crate::sync::lock;

/// Keeps one owned row for a sink. Rows are made in the stage's tasks, so the commit only moves them.
#[inline(always)]
pub fn collect<Row>(
    _: &Port<Row>,
    op: OpId,
    outlet: &mut Outbox<Vec<Row>>,
    row: impl FnOnce() -> Row,
) -> Flow {
    within(op, || Ok(memory::push(&mut outlet.parcels[0], row())))
}

pub struct Delivery<S, Row> {
    sink: SharedSink<S>,
    pub(crate) mailbox: Arc<Mailbox<Vec<Row>>>,
    /// Empty between batches.
    room: Vec<Row>,
    #[cfg(feature = "checkpoint")]
    exactly_once: ExactlyOnce<S, Row>,
    /// Whether another process has this sink.
    is_elsewhere: bool,
}

impl<S, Row: Send + Sync> Delivery<S, Row> {
    pub fn new(place: Place, _: &Port<Row>, fields: &'static [&'static str], sink: S) -> Self {
        let sink = SharedSink { sink: Arc::new(Mutex::new(sink)), op: place.op, fields, checkpoint: None };
        Self {
            sink,
            mailbox: Mailbox::new(place, Route::Global),
            room: Vec::new(),
            #[cfg(feature = "checkpoint")]
            exactly_once: ExactlyOnce::default(),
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
        #[cfg(feature = "checkpoint")]
        if let Some(outgoing) = &mut self.exactly_once.outgoing {
            return whole_batch(&self.mailbox, &mut self.room, step, |rows| outgoing.add(batch, rows));
        }
        let write =
            |rows: &mut Vec<Row>| self.sink.call(step.run, batch, |sink, context| sink.write(rows, context));
        let takes_pieces = lock(&self.sink.sink).takes_pieces();
        if takes_pieces {
            within(self.sink.op, || self.mailbox.take_each(step, write))
        } else {
            whole_batch(&self.mailbox, &mut self.room, step, write)
        }
    }
}

/// Gives `write` all rows of the batch, unless there are none. Several parcels are first gathered in `room`. If that
/// went round with the parcels, each of them would in time grow to the size of a batch.
fn whole_batch<Row: Send + Sync>(
    mailbox: &Mailbox<Vec<Row>>,
    room: &mut Vec<Row>,
    step: &Step<'_>,
    write: impl FnOnce(&mut Vec<Row>) -> Flow,
) -> Flow {
    let deliver = |parcels: &mut [Vec<Row>]| match parcels {
        [] => Ok(()),
        [only] => write(only),
        _ => {
            let mut rows = std::mem::take(room);
            parcels.iter_mut().for_each(|more| memory::append(&mut rows, more));
            write(&mut rows)?;
            rows.clear();
            Ok(*room = rows)
        }
    };
    within(mailbox.place.op, || mailbox.take_all(step, deliver))
}

impl<S: Sink<Row>, Row: Send + Sync> Part for Delivery<S, Row> {
    type Task = Self;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        self.is_elsewhere = !hooks.run.seat.leads() && !self.is_distributed();
        #[cfg(feature = "checkpoint")]
        if !self.is_elsewhere {
            self.exactly_once.resume(&mut self.sink, hooks)?;
        }
        Ok(())
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self> {
        let run = step.run;
        #[cfg(feature = "checkpoint")]
        self.exactly_once.adopt_orphans(&self.sink, run)?;
        if !self.is_elsewhere {
            self.sink.call(run, 0, S::open)?;
        }
        #[cfg(feature = "checkpoint")]
        self.exactly_once.note_position(&self.sink, run)?;
        Ok(Self {
            sink: self.sink.clone(),
            mailbox: self.mailbox.clone(),
            room: Vec::new(),
            #[cfg(feature = "checkpoint")]
            exactly_once: std::mem::take(&mut self.exactly_once),
            ..*self
        })
    }
}

impl<S: Sink<Row>, Row: Send + Sync> TaskPart for Delivery<S, Row> {
    fn close(&mut self, step: &Step<'_>) -> Flow {
        if self.is_elsewhere { Ok(()) } else { self.sink.call(step.run, 0, |sink, _| sink.close()) }
    }
}
