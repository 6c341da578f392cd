//! The head of a spout's stage.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::reader::{Feed, SourceReader};
use super::source::{BadRecord, Block, Budget, Schema, Source};
use crate::driver::graph::Place;
use crate::driver::part::{BlockRead, Hooks, Part, Step, TaskPart};
use crate::exchange::{Mailbox, Parcel, Postmark, Route, Share};
use crate::fault::Flow;

/// A block as a parcel.
#[derive(Default)]
pub struct Posted<B>(pub(super) B);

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
            let host = if is_spread { seat.reader(partition, tasks) } else { 0 };
            let parsers = seat.tasks_of(seat.process, tasks, is_spread);
            let feed = Feed { mailbox: self.task.mailbox.clone(), partition, partitions, host, parsers };
            let reader = SourceReader::new(source, self.schema, Budget { weigh: self.weigh }, feed);
            hooks.readers.push(Box::new(reader));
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
