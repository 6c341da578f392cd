//! What a task is made of.
//!
//! A stage is a list of parts (the head that brings its rows, its bolts, the inlets of the stages that it
//! feeds) and one generated closure that joins them. Each task opens its own instance of every part. Parts
//! know nothing of threads: a task is told "do round n", on whichever thread is free.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use super::keeper::Keeper;
use super::rounds::Round;
use super::run::Run;
use super::threads::Reader;
use crate::context::Context;
use crate::exchange::Share;
use crate::fault::{Flow, OpId, contain};
#[cfg(feature = "checkpoint")]
use crate::sink::Courier;
use crate::state::StateId;
use crate::time::{Nanos, Stamp};

/// One task's turn at one [`Round`], which is often a whole batch.
pub struct Step<'a> {
    pub(crate) context: Context,
    pub(crate) round: Round,
    pub(crate) stage: usize,
    /// The task's place in the order of this batch's rows. It is the task's index, unless the stage rotates.
    pub(crate) rank: usize,
    /// The same among the tasks of this process.
    pub(crate) share: Share,
    /// Whether a spout that feeds this stage had a batch, even an empty one.
    pub(crate) active: bool,
    /// Whether this is the round in which the last of those spouts ended.
    pub(crate) ending: bool,
    /// The clock when the batch was cut, if the topology keeps time.
    pub(crate) now: Nanos,
    /// A spout's stage runs its closure once for each block, and its head says here which that was.
    pub(crate) block: Cell<BlockRead>,
    /// Whether the task has sent rows on.
    pub(crate) has_posted: Cell<bool>,
    pub(crate) run: &'a Run,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct BlockRead {
    pub partition: usize,
    pub has_next: bool,
}

impl<'a> Step<'a> {
    /// A step that belongs to no batch, as when a task opens or closes.
    pub(super) fn outside_batches(run: &'a Run, now: Nanos, stage: usize, task: usize, tasks: usize) -> Self {
        Self {
            context: Context::new(task, tasks, 0),
            round: Round::whole(0),
            stage,
            rank: task,
            share: Share::WHOLE,
            active: false,
            ending: false,
            now,
            block: Cell::default(),
            has_posted: Cell::default(),
            run,
        }
    }

    #[inline]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The same step for another task of the stage.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn of_task(&self, task: usize) -> Self {
        Self {
            context: Context { task, ..self.context },
            rank: task,
            block: Cell::default(),
            has_posted: Cell::default(),
            ..*self
        }
    }

    /// Adds to the rows that an operation has passed on.
    pub fn count(&self, counter: usize, rows: u64) {
        self.run.gauges.rows[counter].fetch_add(rows, Ordering::Relaxed);
    }

    /// Counts a row that goes to `split_errors`. The batch's first stands for the others among the recent errors.
    #[inline]
    pub fn count_error(&self, op: OpId, count: &mut u64, error: &str) {
        if *count == 0 {
            self.run.gauges.note_message(Some(op), &error);
        }
        *count += 1;
    }

    /// The task holds this many keys or rows now.
    pub(crate) fn note_entries(&self, entries: usize) {
        self.run.stage_gauge(self.stage).tasks[self.context.task].note_entries(entries);
    }

    /// The same if counting goes through this many tables. Where those are many, it is not done in every batch.
    pub(crate) fn note_entries_of(&self, tables: usize, count: impl FnOnce() -> usize) {
        if self.ending || self.round.number.is_multiple_of(tables as u64 / 1024 + 1) {
            self.note_entries(count());
        }
    }

    /// What was last noted.
    #[cfg(feature = "checkpoint")]
    pub(crate) fn entries(&self) -> u64 {
        self.run.stage_gauge(self.stage).tasks[self.context.task].entries().unwrap_or(0)
    }

    /// The task works with this many keys in each batch, which decides how large batches are to be.
    pub(crate) fn note_keys(&self, keys: usize) {
        self.run.batch_scale.note_keys(self.round, keys);
    }

    /// The time that `clock_time` gives.
    #[inline]
    pub fn clock_time(&self) -> Stamp<SystemTime> {
        Stamp::new(self.now)
    }

    /// The context of a `partition` closure.
    #[inline]
    pub fn aimed_at(&self, targets: usize) -> Context {
        Context { targets, ..self.context }
    }
}

/// Makes a batch's changes to a state visible, once that batch is committed.
pub(crate) type Publisher<'a> = Box<dyn FnMut(u64) + Send + 'a>;

/// What a stage's parts ask of the driver.
pub struct Hooks<'a> {
    pub(crate) run: Arc<Run>,
    #[cfg(feature = "checkpoint")]
    pub(crate) couriers: Vec<Box<dyn Courier + 'a>>,
    pub(crate) readers: Vec<Box<dyn Reader<'a> + 'a>>,
    pub(crate) publishers: Vec<Publisher<'a>>,
    pub(crate) keepers: Vec<Arc<dyn Keeper>>,
    /// Whether the stage has something to emit when its input ends.
    pub(crate) acts_at_end: bool,
    /// The `whole_input` that holds all of the stage's output back until then.
    pub(crate) awaits_end: Option<OpId>,
    /// The spout stages of the two sides of a join per batch.
    pub(crate) pairs_batches: Option<(&'static [usize], &'static [usize])>,
    /// Spout stages whose backlog is to be read before the second list's start: a lookup's table and stream.
    pub(crate) loads_first: Option<(&'static [usize], &'static [usize])>,
    /// Whether the stage's spout is read in process 0 alone, so that its tasks have to run there.
    pub(crate) stays_in_leader: bool,
    /// Whether a batch that came in several rounds would give another result, or cost more.
    pub(crate) needs_whole_batches: bool,
    pub(crate) writes_state: Option<StateId>,
    pub(crate) reads_state: Option<StateId>,
}

impl Hooks<'_> {
    pub(super) fn new(run: Arc<Run>) -> Self {
        let (readers, publishers, keepers) = Default::default();
        let (acts_at_end, awaits_end, pairs_batches, loads_first) = Default::default();
        Self {
            run,
            #[cfg(feature = "checkpoint")]
            couriers: Vec::new(),
            readers,
            publishers,
            keepers,
            acts_at_end,
            awaits_end,
            pairs_batches,
            loads_first,
            stays_in_leader: false,
            needs_whole_batches: false,
            writes_state: None,
            reads_state: None,
        }
    }

    pub(crate) fn await_end(&mut self, op: OpId) {
        (self.acts_at_end, self.awaits_end) = (true, Some(op));
    }
}

/// A piece of a stage.
pub trait Part {
    type Task: TaskPart;

    /// Called once, before any task opens.
    fn register<'a>(&mut self, _hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        Ok(())
    }

    /// Called once for each task, in order, with batch 0.
    fn open(&mut self, step: &Step<'_>) -> Flow<Self::Task>;
}

/// One task's instance of a [`Part`].
pub trait TaskPart: Send {
    /// In a spout's stage, called after each block but the round's last.
    fn end_block(&mut self, _step: &Step<'_>) -> Flow {
        Ok(())
    }

    /// Called after the last row of each round.
    fn flush(&mut self, _step: &Step<'_>) -> Flow {
        Ok(())
    }

    /// Drops what a DRPC call that failed in this task has left behind. Parts that no call can reach do without.
    fn reset(&mut self) {}

    /// Called once, after the last batch, whether the run succeeded or not.
    fn close(&mut self, _step: &Step<'_>) -> Flow {
        Ok(())
    }
}

impl Part for () {
    type Task = ();

    fn open(&mut self, _step: &Step<'_>) -> Flow {
        Ok(())
    }
}

impl TaskPart for () {}

impl<A: Part, B: Part> Part for (A, B) {
    type Task = (A::Task, B::Task);

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        self.0.register(hooks)?;
        self.1.register(hooks)
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self::Task> {
        let mut first = self.0.open(step)?;
        match contain(|| self.1.open(step)) {
            Ok(second) => Ok((first, second)),
            Err(fault) => {
                // What has been prepared is cleaned up; the first failure is the one to report.
                let _ = contain(|| first.close(step));
                Err(fault)
            }
        }
    }
}

impl<A: TaskPart, B: TaskPart> TaskPart for (A, B) {
    fn end_block(&mut self, step: &Step<'_>) -> Flow {
        self.0.end_block(step)?;
        self.1.end_block(step)
    }

    fn flush(&mut self, step: &Step<'_>) -> Flow {
        self.0.flush(step)?;
        self.1.flush(step)
    }

    fn reset(&mut self) {
        self.0.reset();
        self.1.reset();
    }

    fn close(&mut self, step: &Step<'_>) -> Flow {
        let first = contain(|| self.0.close(step));
        first.and(contain(|| self.1.close(step)))
    }
}

/// A task with its types erased: the one dynamic call per task and batch.
pub(crate) trait Task: Send {
    fn run(&mut self, step: &Step<'_>) -> Flow;
    fn reset(&mut self) {}
    fn close(&mut self, step: &Step<'_>) -> Flow;
}

/// A task's parts, and the generated closure that joins them. It shares no cache line with another task.
#[repr(align(128))]
pub(crate) struct Assembled<Parts, Body> {
    pub parts: Parts,
    pub body: Body,
}

impl<Parts: TaskPart, Body> Task for Assembled<Parts, Body>
where
    Body: FnMut(&mut Parts, &Step<'_>) -> Flow + Send,
{
    fn run(&mut self, step: &Step<'_>) -> Flow {
        loop {
            (self.body)(&mut self.parts, step)?;
            if !step.block.get().has_next {
                return self.parts.flush(step);
            }
            self.parts.end_block(step)?;
        }
    }

    fn reset(&mut self) {
        self.parts.reset();
    }

    fn close(&mut self, step: &Step<'_>) -> Flow {
        self.parts.close(step)
    }
}
