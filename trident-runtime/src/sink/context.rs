//! What a sink is told.

use crate::driver::control::Control;
use crate::sync::lock;

/// What a [`Sink`](super::Sink) is told; see there for an example.
#[derive(Debug)]
pub struct SinkContext<'a> {
    pub(super) batch: u64,
    pub(super) fields: &'static [&'static str],
    pub(super) control: &'a Control,
    pub(super) checkpoint: Option<&'a SinkCheckpoint>,
}

impl SinkContext<'_> {
    /// The batch, from 1; 0 in `resume` and `open`. Under a checkpoint the numbers go on from run to run.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// The names of the stream's fields, in the order of a row.
    pub fn fields(&self) -> &'static [&'static str] {
        self.fields
    }

    /// What the checkpoint knew of this sink at the start, if the topology has one.
    pub fn checkpoint(&self) -> Option<&SinkCheckpoint> {
        self.checkpoint
    }

    /// Reserves `resource`, such as a file, for this sink. False if a spout of the topology reads it, or if it
    /// has been claimed before.
    pub fn claim_output(&self, resource: String) -> bool {
        lock(&self.control.resources).insert(resource)
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.control.is_abandoned()
    }

    /// Ends the topology's input, as [`Stopper::stop`](crate::Stopper::stop) does: for a sink whose reader has
    /// seen enough.
    pub fn stop(&self) {
        self.control.stop();
    }
}

/// A sink's place in a checkpoint, from [`SinkContext::checkpoint`]. See [`Resume`](super::Resume) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SinkCheckpoint {
    /// What tells this checkpoint from others: 32 hexadecimal digits.
    pub id: String,
    /// It is higher in each run than in any before. A sink that stores it can refuse an older run's writes.
    pub epoch: u64,
    /// The sink's name in the checkpoint: what `name` called it, or else `sink 1`, `sink 2`, … in the order of
    /// the exactly-once sinks that have none.
    pub name: String,
    /// The last batch that the sink is known to have written. It may have written more.
    pub delivered: u64,
    /// What [`Sink::position`](super::Sink::position) said after that batch.
    pub position: Option<String>,
    /// Whether batches after that one are stored, which the sink may or may not have written.
    pub has_undelivered: bool,
}
