//! The way of an exactly-once sink's rows: from the last stage into the checkpoint, and from there to the sink.

use std::sync::Arc;

use super::resume::{Exact, Pack, Unpack};
use super::shared::SharedSink;
use super::{Packed, Sink, SinkCheckpoint};
use crate::checkpoint::ledger::{Ledger, or_forget};
use crate::checkpoint::log::{Entry, Log};
use crate::checkpoint::manifest::{Role, Signature};
use crate::driver::run::Run;
use crate::fault::{Fault, Flow, within};

/// The last stage's end of an outbox.
pub(super) struct Outgoing<Row> {
    pack: Pack<Row>,
    log: Arc<Log>,
    last_size: usize,
}

impl<Row> Outgoing<Row> {
    pub fn add(&mut self, batch: u64, rows: &[Row]) -> Flow {
        let mut out = Entry::begin(self.last_size);
        (self.pack)(rows, &mut out.0)?;
        self.last_size = out.0.len();
        Ok(self.log.add(Entry::seal(out, batch, 0), 0))
    }
}

/// The store's end of an outbox, with its types erased.
pub(crate) trait Courier: Send {
    /// Gives the sink everything that is stored for it.
    fn deliver(&mut self, ledger: &Ledger, run: &Run) -> Flow;
}

pub(super) struct Incoming<S, Row> {
    pub sink: SharedSink<S>,
    unpack: Option<Unpack<Row>>,
    written: u64,
}

impl<S> SharedSink<S> {
    fn name(&self) -> &str {
        &self.checkpoint.as_ref().expect("the sink has resumed").name
    }

    pub fn note_position<Row>(&self, ledger: &Ledger, run: &Run) -> Flow
    where
        S: Sink<Row>,
    {
        Ok(ledger.set_sink_position(self.name(), self.call(run, 0, |sink, _| Ok(sink.position()))?))
    }

    /// Asks the sink what it has, and checks that against the checkpoint. `None` if it is not exactly-once.
    pub fn resume<Row>(
        &mut self,
        name: &str,
        ledger: &Ledger,
        run: &Run,
    ) -> Flow<Option<(Outgoing<Row>, Incoming<S, Row>)>>
    where
        S: Sink<Row>,
    {
        let stored = ledger.found.items.get(name).filter(|item| item.role == Role::Sink);
        self.checkpoint = Some(SinkCheckpoint {
            id: ledger.found.id.clone(),
            epoch: ledger.found.epoch,
            name: name.to_owned(),
            delivered: stored.map_or(0, |item| item.count),
            position: stored.and_then(|item| item.positions.get("").cloned()),
            has_undelivered: stored.is_some_and(|item| item.segments > 0),
        });
        let Some(Exact { written, pack, unpack }) = self.call(run, 0, S::resume)?.0 else { return Ok(None) };

        let form = if unpack.is_some() { self.fields.join(", ") } else { "packed".to_owned() };
        let signature = Signature { aspects: vec![("rows".to_owned(), form)], rows: Vec::new() };
        let item = ledger.claim(name, Role::Sink, &signature)?;
        let mut outbox = Vec::new();
        ledger.replay(name, &item, run, |entry| Ok(outbox.push(entry)))?;
        let refusal = |cause: String| Err(Fault::new(format!("{name:?} {cause}, {}", or_forget(name))));
        if written < item.count {
            return refusal(format!(
                "has batches up to {written}, but the checkpoint has given it those up to {}; put its output back",
                item.count
            ));
        }
        let is_known = written == item.count || outbox.iter().any(|entry| entry.batch() == written);
        if written > ledger.found.batch || stored.is_some() && !is_known {
            return Err(Fault::new(format!(
                "{name:?} belongs to another checkpoint: it has batch {written}, which this one has not given it; use that checkpoint, or empty the sink"
            )));
        }
        let mut due = outbox.iter().filter(|entry| entry.batch() > written);
        if due.any(|entry| {
            signature != item.signature || unpack.is_some_and(|unpack| unpack(entry.body()).is_err())
        }) {
            return refusal(
                "has undelivered rows of another form than it takes now; run the old program once more"
                    .into(),
            );
        }
        if stored.is_none() {
            // What it has from before a `forget` must be known from the first commit on, or a crash would disown it.
            ledger.delivered(name, written);
        }
        ledger.keep_for_delivery(name, outbox);
        let log = ledger.new_log(name, signature, &item);
        log.start(vec![0]);
        Ok(Some((Outgoing { pack, log, last_size: 0 }, Incoming { sink: self.clone(), unpack, written })))
    }
}

impl<S: Sink<Row>, Row> Courier for Incoming<S, Row> {
    fn deliver(&mut self, ledger: &Ledger, run: &Run) -> Flow {
        let entries = ledger.take_undelivered(self.sink.name());
        let due = entries.iter().filter(|entry| entry.batch() > self.written);
        let due: Vec<_> = due.map(|entry| Packed { batch: entry.batch(), bytes: entry.body() }).collect();
        if let Some(last) = due.last() {
            match self.unpack {
                None => self.sink.call(run, last.batch, |sink, context| sink.write_packed(&due, context))?,
                Some(unpack) => due.iter().try_for_each(|&Packed { batch, bytes }| {
                    let mut rows = within(self.sink.op, || unpack(bytes))?;
                    self.sink.call(run, batch, |sink, context| sink.write(&mut rows, context))
                })?,
            }
            self.written = last.batch;
            self.sink.note_position(ledger, run)?;
        }
        Ok(ledger.delivered(self.sink.name(), self.written))
    }
}
