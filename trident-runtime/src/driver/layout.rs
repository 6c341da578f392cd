//! What is known before a topology's stages are built: its settings, its store and its cluster.

#[cfg(feature = "checkpoint")]
use std::sync::Arc;

use super::graph::MAX_TASKS;
#[cfg(feature = "checkpoint")]
use super::rounds::BatchScale;
#[cfg(feature = "checkpoint")]
use super::run::Run;
use crate::checkpoint::Store;
#[cfg(feature = "checkpoint")]
use crate::checkpoint::ledger::Ledger;
#[cfg(feature = "cluster")]
use crate::cluster::Transport;
use crate::error::Result;
use crate::fault::{Fault, OpId};
#[cfg(feature = "checkpoint")]
use crate::fault::{Flow, within};
use crate::observe::outline::Sketch;
use crate::topology::Launch;
use crate::window::Shape;

pub struct Layout<'env> {
    pub(super) launch: Launch<'env>,
    store: Option<(OpId, Box<dyn Store>)>,
    #[cfg(feature = "cluster")]
    transport: Option<(OpId, Box<dyn Transport>)>,
    /// In a follower, the clock of the leader at its start.
    #[cfg(feature = "cluster")]
    pub(super) leaders_time: Option<crate::time::Nanos>,
}

impl<'env> Layout<'env> {
    pub fn new(launch: Launch<'env>) -> Self {
        Self {
            launch,
            store: None,
            #[cfg(feature = "cluster")]
            transport: None,
            #[cfg(feature = "cluster")]
            leaders_time: None,
        }
    }

    pub fn checkpoint(mut self, op: OpId, store: Option<Box<dyn Store>>) -> Self {
        self.store = store.map(|store| (op, store));
        self
    }

    #[cfg(feature = "cluster")]
    pub fn cluster(mut self, op: OpId, transport: Option<Box<dyn Transport>>) -> Self {
        self.transport =
            transport.filter(|transport| transport.processes() > 1).map(|transport| (op, transport));
        self
    }

    /// Connects `run` to its cluster, and opens its checkpoint.
    #[cfg(feature = "checkpoint")]
    pub(super) fn recover(&mut self, run: &mut Run) -> Flow {
        #[cfg(feature = "cluster")]
        if let Some(transport) = self.transport.take() {
            self.leaders_time =
                crate::cluster::join(transport, run, self.store.as_mut().map(|(_, store)| store))?;
        }
        let Some((op, store)) = self.store.take() else { return Ok(()) };
        let names = self.sketch().operations.iter().map(|operation| operation.name.clone()).collect();
        let ledger = within(op, || Ledger::open(op, store, names, run))?;
        self.launch.settings.clock.resume(ledger.found.clock);
        run.batch_scale = Arc::new(BatchScale::new(self.launch.settings.max_pending, ledger.found.batch));
        Ok(run.ledger = Some(ledger))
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
