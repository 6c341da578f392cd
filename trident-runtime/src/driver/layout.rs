//! What is known before a topology's stages are built: its operations and its settings.

use super::graph::MAX_TASKS;
use crate::checkpoint::Store;
use crate::error::Result;
use crate::fault::{Fault, OpId};
use crate::observe::outline::Sketch;
use crate::topology::Launch;
use crate::window::Shape;

pub struct Layout<'env> {
    pub(super) launch: Launch<'env>,
    pub(super) store: Option<(OpId, Box<dyn Store>)>,
}

impl<'env> Layout<'env> {
    pub fn new(launch: Launch<'env>) -> Self {
        Self { launch, store: None }
    }

    pub fn checkpoint(mut self, op: OpId, store: Option<Box<dyn Store>>) -> Self {
        self.store = store.map(|store| (op, store));
        self
    }

    fn sketch(&self) -> &Sketch {
        &self.launch.gauges.sketch
    }

    /// The number of tasks of each stage of this team.
    pub fn tasks(&self, team: usize) -> usize {
        self.sketch().tasks(team, self.launch.settings.parallelism)
    }

    /// The windows of `op`, if they make sense.
    pub fn windows(&self, op: OpId, shape: Shape) -> Result<Shape> {
        shape.check().map_err(|fault| self.sketch().error(fault.within(op), None))
    }
}

impl Sketch {
    pub(crate) fn check_hints(&self) -> Result<()> {
        let Some(&(_, op, hint)) = self.hints.iter().find(|hint| !(1..=MAX_TASKS).contains(&hint.2)) else {
            return Ok(());
        };
        let fault = Fault::new(format!("a stage runs on 1 to {MAX_TASKS} tasks, but the hint is {hint}"));
        Err(self.error(fault.within(op), None))
    }
}
