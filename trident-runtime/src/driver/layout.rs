//! What is known before a topology's stages are built: its operations and its settings.

use super::graph::MAX_TASKS;
use super::schedule::Failure;
use crate::checkpoint::Store;
use crate::error::{Error, Operation, Result};
use crate::fault::{Fault, OpId};
use crate::topology::Launch;
use crate::window::Shape;

pub struct Layout {
    pub(super) launch: Launch,
    operations: Vec<Operation>,
    pub(super) store: Option<(OpId, Box<dyn Store>)>,
}

impl Layout {
    /// `operations` has each one's kind and line, in the order of their ids.
    pub fn new(launch: Launch, file: &'static str, operations: &[(&'static str, u32)]) -> Self {
        let operations = operations.iter().map(|&(kind, line)| Operation { kind, name: None, file, line });
        Self { launch, operations: operations.collect(), store: None }
    }

    pub fn name(mut self, op: OpId, name: String) -> Self {
        self.operations[op].name = Some(name);
        self
    }

    pub fn checkpoint(mut self, op: OpId, store: Option<Box<dyn Store>>) -> Self {
        self.store = store.map(|store| (op, store));
        self
    }

    pub(super) fn names(&self) -> Vec<Option<String>> {
        self.operations.iter().map(|operation| operation.name.clone()).collect()
    }

    /// The number of tasks of a stage with these hints.
    pub fn tasks(&self, hints: &[(OpId, usize)]) -> Result<usize> {
        if let Some(&(op, hint)) = hints.iter().find(|(_, hint)| !(1..=MAX_TASKS).contains(hint)) {
            let fault = Fault::new(format!("a stage runs on 1 to {MAX_TASKS} tasks, but the hint is {hint}"));
            return Err(self.error(Failure::outside_batches(fault.within(op))));
        }
        Ok(hints.iter().map(|&(_, hint)| hint).max().unwrap_or(self.launch.settings.parallelism))
    }

    /// The windows of `op`, if they make sense.
    pub fn windows(&self, op: OpId, shape: Shape) -> Result<Shape> {
        shape.check().map_err(|fault| self.error(Failure::outside_batches(fault.within(op))))
    }

    pub(super) fn error(&self, failure: Failure) -> Error {
        let (op, reason) = failure.fault.into_parts();
        Error::at(op.map(|op| self.operations[op].clone()), failure.batch, reason)
    }
}
