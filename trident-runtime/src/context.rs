//! What user code may know about where it runs.

/// The task and the batch that a closure or a bolt is working on.
///
/// A closure gets it through a parameter marked `#[context]`. In `for_each` there is one task.
///
/// ```
/// use trident::prelude::*;
///
/// let mut seen = Vec::new();
/// trident! {
///     spout numbers(n: u32) = FixedBatch::new(1, [10, 20, 30]);
///     numbers
///         .batch_global()
///         .map((batch, task) = |#[context] ctx| (ctx.batch(), ctx.partition()))
///         .parallelism_hint(2)
///         .sink(&mut seen);
/// }
/// .run()?;
/// assert_eq!(seen, [(1, 1), (2, 0), (3, 1)]);
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    pub(crate) task: usize,
    pub(crate) tasks: usize,
    pub(crate) targets: usize,
    pub(crate) batch: u64,
}

impl Context {
    pub(crate) fn new(task: usize, tasks: usize, batch: u64) -> Self {
        Self { task, tasks, targets: tasks, batch }
    }

    /// This task's index in its stage, from 0.
    pub fn partition(&self) -> usize {
        self.task
    }

    /// How many tasks the stage has.
    pub fn partitions(&self) -> usize {
        self.tasks
    }

    /// The batch, from 1. It is 0 before the first: in `prepare` and `per_task`.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// In the closure of `partition`, how many tasks the next stage has. Elsewhere, as `partitions`.
    pub fn targets(&self) -> usize {
        self.targets
    }
}
