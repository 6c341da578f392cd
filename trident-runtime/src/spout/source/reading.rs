//! A source's view of the run that reads it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use crossbeam_channel::{Receiver, TryRecvError, select_biased};

use super::Budget;
#[cfg(doc)]
use super::{Read, Source};
use crate::driver::threads::Line;
use crate::error::BoxError;
use crate::fault::OpId;
use crate::sync::lock;

/// How a spout was declared, from [`Reading::schema`]. See the [module](super) for an example of a source.
#[derive(Debug)]
pub struct Schema {
    /// Whether it was declared by a struct pattern. If not, a row is a tuple of the fields, or a bare value for one.
    pub is_struct: bool,
    /// The names of the fields, in order. Of a struct, only the members that the pattern names.
    pub names: &'static [&'static str],
    /// For each of those, whether anything reads it.
    pub is_read: &'static [bool],
}

/// What a source may ask of the runtime.
pub struct Reading<'a, Row: ?Sized> {
    pub(crate) line: &'a Line<'a>,
    pub(crate) budget: Budget<Row>,
    pub(crate) schema: &'static Schema,
    pub(crate) op: OpId,
    pub(crate) tasks: usize,
    pub(crate) partitions: usize,
    /// How many blocks the source has given.
    pub(crate) blocks: u64,
    /// The first wait after a block returns at once, so that the schedule hears of the silence.
    pub(crate) may_wait: bool,
}

impl<Row: ?Sized> Reading<'_, Row> {
    /// Whether the input is to end.
    pub fn is_stopping(&self) -> bool {
        self.line.run.control.is_stopping()
    }

    /// Whether the run is a `run_available`: the source is to say [`Read::End`] once it has given what is there
    /// now, and to leave a record that may be half written.
    pub fn reads_available(&self) -> bool {
        self.line.run.control.reads_available.load(Ordering::Relaxed)
    }

    /// Whether the checkpoint has a position for any partition of this spout, in whichever process that is read.
    /// If so, a partition without one has been added since.
    pub fn has_history(&self) -> bool {
        #[cfg(feature = "checkpoint")]
        if let Some(ledger) = &self.line.run.ledger {
            return ledger.has_positions(self.op);
        }
        false
    }

    /// Whether the topology has a checkpoint.
    pub fn has_checkpoint(&self) -> bool {
        self.line.run.ledger.is_some()
    }

    /// Says, in [`Source::check`], that the topology reads `resource`, so that no sink of it can
    /// [claim](crate::SinkContext::claim_output) that.
    pub fn note_input(&self, resource: String) {
        lock(&self.line.run.control.resources).insert(resource);
    }

    /// The fields that the spout was declared with.
    pub fn schema(&self) -> &'static Schema {
        self.schema
    }

    /// The size of this partition's next block, where a batch is to give each task `per_task` rows or bytes. It is
    /// less if the batch is read in several blocks or the partition runs ahead in time, and more if the topology has
    /// many keys.
    pub fn portion(&self, per_task: usize) -> usize {
        // Beyond this many tasks, larger batches would cost more in memory than they save.
        let block = self.line.run.batch_scale.block(per_task * self.tasks.min(16), self.blocks);
        block.div_ceil(self.partitions << self.line.halvings.load(Ordering::Relaxed))
    }

    /// Sleeps for at most `timeout`. It may end early, and then the source is to say [`Read::Idle`].
    pub fn sleep(&self, timeout: Duration) {
        if self.may_wait {
            self.line.wait(timeout);
        }
    }

    /// Waits for a message.
    ///
    /// # Errors
    ///
    /// `Empty` if the wait ended early, and the source is to say [`Read::Idle`]; `Disconnected` if the senders are gone.
    pub fn receive<T>(&self, channel: &Receiver<T>) -> Result<T, TryRecvError> {
        if !self.may_wait {
            return channel.try_recv();
        }
        select_biased! {
            recv(channel) -> message => message.map_err(|_| TryRecvError::Disconnected),
            recv(self.line.ringing) -> _ => Err(TryRecvError::Empty),
        }
    }

    /// Calls `call` again while it returns [`Transient`](crate::Transient), as the topology's policy says.
    ///
    /// # Errors
    ///
    /// Any other error, or the last transient one.
    pub fn retrying<T>(&self, call: impl FnMut() -> Result<T, BoxError>) -> Result<T, BoxError> {
        self.line.run.retrying_in(self.op, call)
    }
}
