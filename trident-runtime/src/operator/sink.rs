//! Sinks: where rows go once every stage has finished their batch.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use crossbeam_channel::SendTimeoutError;

use crate::driver::control::Control;
use crate::driver::graph::Place;
use crate::driver::part::{Part, Step, TaskPart};
use crate::error::BoxError;
use crate::exchange::{Inlet, Mailbox, Outbox, Port, Route};
use crate::fault::{Fault, Flow, OpId, within};

/// Takes a stream's rows: tuples in field order, or bare values for one field. `&mut Vec` and channel senders
/// are sinks.
///
/// A sink sees a batch only after every stage has finished it, in batch order, on one thread at a time. Any
/// method may return [`Transient`](crate::Transient) to be called again; another error stops the topology.
///
/// ```
/// use trident::prelude::*;
///
/// struct Log<'a>(&'a mut String);
///
/// impl Sink<u32> for Log<'_> {
///     fn write(&mut self, rows: &mut Vec<u32>, context: &SinkContext<'_>) -> Result<(), BoxError> {
///         *self.0 += &format!("{}: {rows:?} ", context.batch());
///         Ok(())
///     }
/// }
///
/// let mut log = String::new();
/// trident! {
///     spout numbers(n: u32) = FixedBatch::new(2, [7, 8, 9]);
///     numbers.sink(Log(&mut log));
/// }
/// .run()?;
/// assert_eq!(log, "1: [7, 8] 2: [9] ");
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Sink<Row>: Send {
    /// Called once, before any row is read.
    fn open(&mut self, _context: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(())
    }

    /// Called once for each batch that has rows for this sink. It may take them out of `rows`; a retry gets
    /// those that are left.
    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError>;

    /// Called once if `open` succeeded, after the last batch, also if the run failed.
    fn close(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

/// What a [`Sink`] is told; see there for an example.
#[derive(Debug)]
pub struct SinkContext<'a> {
    batch: u64,
    fields: &'static [&'static str],
    control: &'a Control,
}

impl SinkContext<'_> {
    /// The batch, from 1; 0 in `open`.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// The names of the stream's fields, in the order of a row.
    pub fn fields(&self) -> &'static [&'static str] {
        self.fields
    }
}

#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for &mut Vec<Row> {
    fn write(&mut self, rows: &mut Vec<Row>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        self.append(rows);
        Ok(())
    }
}

/// Going on would lose rows without a word, and ending quietly would leave other results short.
const NO_RECEIVER: &str = "the channel's receiver was dropped";
/// How long a full channel is waited for once the topology's handle has been dropped.
const PATIENCE: Duration = Duration::from_secs(1);

/// A full channel holds the topology back.
#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for crossbeam_channel::Sender<Row> {
    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        for row in rows.drain(..) {
            let mut sent = self.try_send(row).map_err(|full| SendTimeoutError::Timeout(full.into_inner()));
            while let Err(SendTimeoutError::Timeout(row)) = sent {
                // The thread that drops the handle may be the one that holds the receiver.
                let abandoned = context.control.is_abandoned();
                sent = self.send_timeout(row, PATIENCE);
                if abandoned && sent.is_err() {
                    return Err("the handle was dropped, and nobody reads the channel".into());
                }
            }
            sent.map_err(|_| NO_RECEIVER)?;
        }
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for mpsc::Sender<Row> {
    fn write(&mut self, rows: &mut Vec<Row>, _: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(rows.drain(..).try_for_each(|row| self.send(row)).map_err(|_| NO_RECEIVER)?)
    }
}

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

/// A sink as a part of the last stage.
pub struct Delivery<S, Row> {
    /// `None` once the one task has taken it.
    sink: Option<S>,
    fields: &'static [&'static str],
    mailbox: Arc<Mailbox<Vec<Row>>>,
}

impl<S, Row: Send + Sync> Delivery<S, Row> {
    pub fn new(place: Place, _: &Port<Row>, fields: &'static [&'static str], sink: S) -> Self {
        Self { sink: Some(sink), fields, mailbox: Mailbox::new(place, Route::Global) }
    }

    pub fn inlet(&self, input: usize) -> Inlet<Vec<Row>> {
        Inlet::new(&self.mailbox, input)
    }
}

impl<S: Sink<Row>, Row: Send + Sync> Delivery<S, Row> {
    fn call(
        &mut self,
        step: &Step<'_>,
        mut call: impl FnMut(&mut S, &SinkContext<'_>) -> Result<(), BoxError>,
    ) -> Flow {
        let context =
            SinkContext { batch: step.context.batch, fields: self.fields, control: &step.run.control };
        let sink = self.sink.as_mut().expect("only the task calls the sink");
        within(self.mailbox.place.op, || step.run.retrying(|| call(sink, &context)).map_err(Fault::new))
    }

    pub fn run(&mut self, step: &Step<'_>) -> Flow {
        let mut rows = self.mailbox.fresh(0);
        self.mailbox.take_each(step, |more| {
            if rows.is_empty() {
                std::mem::swap(&mut rows, more)
            } else {
                rows.append(more)
            }
            Ok(())
        })?;
        if !rows.is_empty() {
            self.call(step, |sink, context| sink.write(&mut rows, context))?;
        }
        within(self.mailbox.place.op, || Ok(self.mailbox.keep(0, rows)))
    }
}

impl<S: Sink<Row>, Row: Send + Sync> Part for Delivery<S, Row> {
    type Task = Self;

    fn open(&mut self, step: &Step<'_>) -> Flow<Self> {
        let mut task = Self { sink: self.sink.take(), fields: self.fields, mailbox: self.mailbox.clone() };
        task.call(step, S::open)?;
        Ok(task)
    }
}

impl<S: Sink<Row>, Row: Send + Sync> TaskPart for Delivery<S, Row> {
    fn close(&mut self, step: &Step<'_>) -> Flow {
        self.call(step, |sink, _| sink.close())
    }
}
