//! The bridge from a typed source to the driver, which knows no types.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::intake::Posted;
use super::source::{Budget, Manner, Pump, Read, Reading, Schema, Source};
#[cfg(feature = "checkpoint")]
use crate::checkpoint::ledger::Mark;
use crate::driver::readers::Supply;
use crate::driver::threads::{Line, Reader};
use crate::exchange::Mailbox;
use crate::fault::{Fault, Flow, OpId};
use crate::sync::lock;

/// Which partition a source is, and where its blocks go.
pub(super) struct Feed<B> {
    pub mailbox: Arc<Mailbox<Posted<B>>>,
    pub partition: usize,
    pub partitions: usize,
    /// The process that reads it.
    pub host: usize,
    /// The tasks that share its blocks.
    pub parsers: Range<usize>,
}

pub(super) struct SourceReader<S: Source> {
    source: S,
    schema: &'static Schema,
    budget: Budget<S::Row>,
    feed: Feed<S::Block>,
    /// Its spout's name in the checkpoint.
    #[cfg(feature = "checkpoint")]
    stored_as: Option<String>,
    /// Whether the schedule knows that the source has nothing.
    is_idle: bool,
    blocks: u64,
}

impl<S: Source> SourceReader<S> {
    pub fn new(source: S, schema: &'static Schema, budget: Budget<S::Row>, feed: Feed<S::Block>) -> Self {
        Self {
            source,
            schema,
            budget,
            feed,
            #[cfg(feature = "checkpoint")]
            stored_as: None,
            is_idle: false,
            blocks: 0,
        }
    }

    fn reading<'l>(&self, line: &'l Line<'_>) -> Reading<'l, S::Row> {
        Reading {
            line,
            budget: self.budget,
            schema: self.schema,
            op: self.feed.mailbox.place.op,
            tasks: self.feed.mailbox.place.tasks,
            partitions: self.feed.partitions,
            blocks: self.blocks,
            may_wait: self.is_idle,
        }
    }

    #[cfg(feature = "checkpoint")]
    fn partition_name(&self) -> String {
        self.source.name().unwrap_or_else(|| self.feed.partition.to_string())
    }

    fn note_lag(&self, line: &Line<'_>) {
        if let Some(lag) = self.source.lag() {
            lock(&line.run.gauges.lags).insert((self.feed.mailbox.place.op, self.feed.partition), lag);
        }
    }

    /// What tells a checkpoint, if there is one, that the source stands where it does now after some batch.
    #[cfg(feature = "checkpoint")]
    fn mark(&self, line: &Line<'_>) -> Option<impl FnOnce(u64) + Send + use<S>> {
        let (spout, ledger) = self.stored_as.as_ref().zip(line.run.ledger.as_ref())?;
        let own = self.source.position().map(|position| (self.partition_name(), position));
        let all = own.into_iter().chain(self.source.adopted_positions());
        let mark = |(partition, position)| Mark::Position { spout: spout.clone(), partition, position };
        let (marks, positions) = (ledger.marks.clone(), Vec::from_iter(all.map(mark)));
        Some(move |batch| marks.add(batch, positions))
    }

    #[cfg(not(feature = "checkpoint"))]
    fn mark(&self, _: &Line<'_>) -> Option<fn(u64)> {
        None
    }
}

impl<'a, S: Source + 'a> Reader<'a> for SourceReader<S> {
    fn op(&self) -> OpId {
        self.feed.mailbox.place.op
    }

    fn manner(&self) -> Manner {
        self.source.manner()
    }

    #[cfg(feature = "checkpoint")]
    fn name(&self) -> String {
        self.partition_name()
    }

    fn host(&self) -> usize {
        self.feed.host
    }

    fn cede(&mut self) {
        self.source.cede();
    }

    fn check(&mut self, line: &Line<'_>) -> Flow {
        self.source.check(&self.reading(line)).map_err(Fault::new)
    }

    #[cfg(feature = "checkpoint")]
    fn resume(&mut self, spout: &str, position: Option<&str>, line: &Line<'_>) -> Flow {
        self.stored_as = Some(spout.to_owned());
        self.source.resume(position, &self.reading(line)).map_err(Fault::new)
    }

    fn open(&mut self, line: &Line<'_>) -> Flow<Option<Pump<'a>>> {
        let pump = self.source.open(&self.reading(line)).map_err(Fault::new)?;
        self.mark(line).into_iter().for_each(|mark| mark(0));
        self.note_lag(line);
        Ok(pump)
    }

    fn read(&mut self, line: &Line<'_>) -> Flow<Supply<'a>> {
        let (mailbox, partition) = (self.feed.mailbox.clone(), self.feed.partition);
        let mut block = mailbox.fresh(0);
        let read = self.source.read(&mut block.0, &self.reading(line)).map_err(Fault::new)?;
        self.note_lag(line);
        self.blocks += u64::from(read == Read::Block);
        self.is_idle = read == Read::Idle;
        let supply = match read {
            Read::Block => {
                let (everyone, mark) = (self.feed.parsers.clone(), self.mark(line));
                return Ok(Supply::Offered(Box::new(move |round| {
                    mark.into_iter().for_each(|mark| mark(round.batch));
                    mailbox.post(everyone, (round.number, partition, 0), block)
                })));
            }
            Read::Idle => Supply::Idle(Instant::now()),
            Read::End => Supply::Ending(line.run.finish()),
        };
        mailbox.keep(0, block);
        Ok(supply)
    }

    fn ack(&mut self, line: &Line<'_>) -> Flow {
        self.source.ack(&self.reading(line)).map_err(Fault::new)
    }

    fn close(&mut self, line: &Line<'_>) -> Flow {
        self.source.close(&self.reading(line)).map_err(Fault::new)
    }
}
