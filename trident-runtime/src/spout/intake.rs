//! The head of a spout's stage, and the bridge from its typed sources to the driver.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::source::{BadRecord, Block, Budget, Manner, Pump, Read, Reading, Schema, Source};
use crate::checkpoint::ledger::{Mark, Marks};
use crate::driver::graph::Place;
use crate::driver::part::{BlockRead, Hooks, Part, Step, TaskPart};
use crate::driver::readers::Supply;
use crate::driver::threads::{Line, Reader};
use crate::exchange::{Mailbox, Parcel, Postmark, Route, Share};
use crate::fault::{Fault, Flow, OpId};
use crate::sync::lock;

/// A block as a parcel.
#[derive(Default)]
pub struct Posted<B>(B);

impl<B: Block> Parcel for Posted<B> {
    fn is_empty(&self) -> bool {
        false
    }
    fn clear(&mut self) {
        self.0.clear();
    }
}

pub struct Intake<S: Source> {
    /// Empty once the driver has them.
    sources: Vec<S>,
    schema: &'static Schema,
    weigh: fn(&S::Row) -> usize,
    task: IntakeTask<S::Block>,
}

impl<S: Source> Intake<S> {
    /// `weigh` gives the bytes that a row holds on the heap.
    pub fn new(place: Place, sources: Vec<S>, schema: &'static Schema, weigh: fn(&S::Row) -> usize) -> Self {
        let replicated = sources.iter().map(|source| source.manner().replicated).collect();
        Self {
            sources,
            schema,
            weigh,
            task: IntakeTask {
                mailbox: Mailbox::new(place, Route::Broadcast),
                replicated,
                blocks: Default::default(),
            },
        }
    }
}

impl<S: Source> Part for Intake<S> {
    type Task = IntakeTask<S::Block>;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        let (partitions, seat, tasks) = (self.sources.len(), hooks.run.seat, self.task.mailbox.place.tasks);
        let is_spread = partitions > 1 && self.sources.iter().all(|source| source.manner().distributed);
        hooks.stays_in_leader = !is_spread;
        for (partition, source) in self.sources.drain(..).enumerate() {
            let (mailbox, budget) = (self.task.mailbox.clone(), Budget { weigh: self.weigh });
            hooks.readers.push(Box::new(SourceReader {
                source,
                schema: self.schema,
                stored_as: None,
                host: if is_spread { seat.reader(partition, tasks) } else { 0 },
                parsers: seat.tasks_of(seat.process, tasks, is_spread),
                partition,
                partitions,
                budget,
                mailbox,
                is_idle: false,
                blocks: 0,
            }));
        }
        Ok(())
    }

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self::Task> {
        Ok(IntakeTask {
            mailbox: self.task.mailbox.clone(),
            replicated: self.task.replicated.clone(),
            blocks: Default::default(),
        })
    }
}

pub struct IntakeTask<B> {
    mailbox: Arc<Mailbox<Posted<B>>>,
    /// For each partition.
    replicated: Vec<bool>,
    /// What is left of the round.
    blocks: std::vec::IntoIter<(Postmark, Arc<Posted<B>>)>,
}

impl<B: Block> IntakeTask<B> {
    /// Emits this task's share of the round's next block. Returns the number of records.
    #[inline(always)]
    pub fn run(
        &mut self,
        step: &Step<'_>,
        mut emit: impl FnMut(Result<&B::Row, BadRecord>, &[u8]) -> Flow,
    ) -> Flow<u64> {
        let Some((partition, block)) = self.next_block(step) else { return Ok(0) };
        let records = block.0.each(
            if self.replicated[partition] { Share::WHOLE } else { step.share },
            #[inline(always)]
            |record, near| emit(record, near),
        )? as u64;
        self.mailbox.recycle(step, block);
        step.run.rows.fetch_add(records, Ordering::Relaxed);
        Ok(records)
    }

    fn next_block(&mut self, step: &Step<'_>) -> Option<(usize, Arc<Posted<B>>)> {
        if !step.block.get().has_next {
            self.blocks = self.mailbox.collect(step).into_iter();
        }
        let ((_, partition, _), block) = self.blocks.next()?;
        step.block.set(BlockRead { partition, has_next: self.blocks.len() > 0 });
        Some((partition, block))
    }
}

impl<B: Block> TaskPart for IntakeTask<B> {
    fn reset(&mut self) {
        self.blocks = Default::default();
    }
}

struct SourceReader<S: Source> {
    source: S,
    schema: &'static Schema,
    /// Its spout's name in the checkpoint.
    stored_as: Option<String>,
    host: usize,
    /// The tasks that share its blocks.
    parsers: Range<usize>,
    partition: usize,
    partitions: usize,
    budget: Budget<S::Row>,
    mailbox: Arc<Mailbox<Posted<S::Block>>>,
    /// Whether the schedule knows that the source has nothing.
    is_idle: bool,
    blocks: u64,
}

impl<S: Source> SourceReader<S> {
    fn reading<'l>(&self, line: &'l Line<'_>) -> Reading<'l, S::Row> {
        Reading {
            line,
            budget: self.budget,
            schema: self.schema,
            op: self.mailbox.place.op,
            tasks: self.mailbox.place.tasks,
            partitions: self.partitions,
            blocks: self.blocks,
            may_wait: self.is_idle,
        }
    }

    fn partition_name(&self) -> String {
        self.source.name().unwrap_or_else(|| self.partition.to_string())
    }

    fn note_lag(&self, line: &Line<'_>) {
        if let Some(lag) = self.source.lag() {
            lock(&line.run.gauges.lags).insert((self.mailbox.place.op, self.partition), lag);
        }
    }

    /// Where the source stands, if a checkpoint is to know.
    fn positions(&self, line: &Line<'_>) -> Option<(Marks, Vec<Mark>)> {
        let (spout, ledger) = self.stored_as.as_ref().zip(line.run.ledger.as_ref())?;
        let own = self.source.position().map(|position| (self.partition_name(), position));
        let all = own.into_iter().chain(self.source.adopted_positions());
        let marks =
            all.map(|(partition, position)| Mark::Position { spout: spout.clone(), partition, position });
        Some((ledger.marks.clone(), marks.collect()))
    }
}

impl<'a, S: Source + 'a> Reader<'a> for SourceReader<S> {
    fn op(&self) -> OpId {
        self.mailbox.place.op
    }

    fn manner(&self) -> Manner {
        self.source.manner()
    }

    fn name(&self) -> String {
        self.partition_name()
    }

    fn host(&self) -> usize {
        self.host
    }

    fn cede(&mut self) {
        self.source.cede();
    }

    fn check(&mut self, line: &Line<'_>) -> Flow {
        self.source.check(&self.reading(line)).map_err(Fault::new)
    }

    fn resume(&mut self, spout: &str, position: Option<&str>, line: &Line<'_>) -> Flow {
        self.stored_as = Some(spout.to_owned());
        self.source.resume(position, &self.reading(line)).map_err(Fault::new)
    }

    fn open(&mut self, line: &Line<'_>) -> Flow<Option<Pump<'a>>> {
        let pump = self.source.open(&self.reading(line)).map_err(Fault::new)?;
        self.positions(line).into_iter().for_each(|(marks, positions)| marks.add(0, positions));
        self.note_lag(line);
        Ok(pump)
    }

    fn read(&mut self, line: &Line<'_>) -> Flow<Supply<'a>> {
        let (mailbox, partition) = (self.mailbox.clone(), self.partition);
        let mut block = mailbox.fresh(0);
        let read = self.source.read(&mut block.0, &self.reading(line)).map_err(Fault::new)?;
        self.note_lag(line);
        self.blocks += u64::from(read == Read::Block);
        self.is_idle = read == Read::Idle;
        let supply = match read {
            Read::Block => {
                let (everyone, positions) = (self.parsers.clone(), self.positions(line));
                return Ok(Supply::Offered(Box::new(move |round| {
                    positions.into_iter().for_each(|(marks, positions)| marks.add(round.batch, positions));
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

/// Implements `IntoSpout` for a spout of one partition.
macro_rules! one_partition {
    ([$($generics:tt)*] $spout:ty => $source:ty, $emits:ty, |$this:ident| $make:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*, Schema> $crate::spout::source::IntoSpout<Schema> for $spout {
            type Row = <$source as $crate::spout::source::Source>::Row;
            type Emits = $emits;
            type Source = $source;

            fn into_sources(self) -> Vec<$source> {
                let $this = self;
                vec![$make]
            }
        }
    };
}
pub(crate) use one_partition;

pub(crate) const ANOTHER_SPOUT: &str = "the checkpoint has a position from another kind of spout";

/// [`Source::resume`] for a spout whose callers learn what is committed, or do without.
macro_rules! needs_no_position {
    () => {
        fn resume(&mut self, position: Option<&str>, _: &Reading<'_, Self::Row>) -> Result<(), BoxError> {
            position.map_or(Ok(()), |_| Err($crate::spout::intake::ANOTHER_SPOUT.into()))
        }
    };
}
pub(crate) use needs_no_position;
