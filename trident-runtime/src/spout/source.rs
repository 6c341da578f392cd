//! The interface between a spout and the runtime, for connectors that parse their input in parallel.
//! For anything else, [`Spout`](crate::Spout) is simpler.
//!
//! A [`Source`] is one spout partition. It fills [`Block`]s, on a thread of its own or, while
//! it answers at once and is not live, on a worker's. Each task of the
//! spout's stage then reads its [`Share`] of a block in place.
//!
//! ```
//! use trident::prelude::*;
//! use trident::source::{IntoSpout, Read, Reading, Source};
//!
//! struct Once(Option<u32>);
//!
//! impl Source for Once {
//!     type Row = u32;
//!     type Block = Vec<u32>;
//!
//!     fn read(&mut self, block: &mut Vec<u32>, _: &Reading<'_, u32>) -> Result<Read, BoxError> {
//!         block.extend(self.0.take());
//!         Ok(if block.is_empty() { Read::End } else { Read::Block })
//!     }
//! }
//!
//! impl<Schema> IntoSpout<Schema> for Once {
//!     type Row = u32;
//!     type Emits = Records;
//!     type Source = Self;
//!
//!     fn into_sources(self) -> Vec<Self> {
//!         vec![self]
//!     }
//! }
//!
//! let mut rows = Vec::new();
//! trident! {
//!     spout answer(n: u32) = Once(Some(42));
//!     answer.sink(&mut rows);
//! }
//! .run()?;
//! assert_eq!(rows, [42]);
//! # Ok::<(), trident::Error>(())
//! ```

use std::sync::atomic::Ordering;
use std::time::Duration;

use crossbeam_channel::{Receiver, TryRecvError, select_biased};

use crate::driver::threads::Line;
use crate::error::BoxError;
pub use crate::exchange::Share;
use crate::fault::OpId;
use crate::field::Fits;
use crate::sync::lock;

/// Anything that can stand after `spout name(…) =`. `Schema` is the declared row type, for spouts that parse.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a spout",
    label = "not a spout",
    note = "for a collection or an iterator write `iter(rows)` or `FixedBatch::new(size, rows)`",
    note = "for a `Result`, such as that of `Lines::open(path)`, add `?`"
)]
pub trait IntoSpout<Schema> {
    /// One row: a tuple, a struct, or a bare value for one field.
    type Row: ?Sized;
    /// [`Batches`] or [`Records`].
    type Emits: Emits;
    /// One partition.
    type Source: Source<Row = Self::Row>;

    /// The spout's partitions. Each keeps the order of its rows.
    fn into_sources(self) -> Vec<Self::Source>;
}

/// The bound for a function that takes any spout with these rows. Its batches count as cut by the runtime.
///
/// ```
/// use trident::prelude::*;
///
/// fn longest(lines: impl SpoutOf<String> + Send) -> trident::Result<Option<usize>> {
///     let longest = State::new("longest");
///     trident! {
///         spout lines(line: String) = lines;
///         lines.map(len = |line| line.len()).persistent_aggregate(&longest, len = Max(len));
///     }
///     .run()?;
///     Ok(longest.get(()))
/// }
/// assert_eq!(longest(iter(["a", "abc"]))?, Some(3));
/// # Ok::<(), trident::Error>(())
/// ```
pub trait SpoutOf<Schema>: IntoSpout<Schema, Row: Fits<Schema>> {}

impl<Schema, S: IntoSpout<Schema, Row: Fits<Schema>>> SpoutOf<Schema> for S {}

/// Who decides where a spout's batches end: [`Batches`] or [`Records`].
pub trait Emits {
    /// Whether the spout does.
    const BATCHES: bool;
}

/// The spout chooses its batches, so aggregating per batch has a meaning. See [`Spout`](crate::Spout).
#[derive(Debug)]
pub enum Batches {}

/// The spout gives records, and the runtime cuts the batches. See [`Spout`](crate::Spout).
#[derive(Debug)]
pub enum Records {}

impl Emits for Batches {
    const BATCHES: bool = true;
}

impl Emits for Records {
    const BATCHES: bool = false;
}

/// How the runtime is to treat a source. Everything is off by default, which suits a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    /// It may wait for input, so no batch waits for it. Sources that are not live are read in step.
    pub live: bool,
    /// It holds accepted rows, so after a stop it is read until it says [`Read::End`].
    pub drains: bool,
    /// [`Source::ack`] is to be called.
    pub acks: bool,
    /// It never ends by itself.
    pub endless: bool,
    /// Every task gets every row.
    pub replicated: bool,
    /// Its batches are the user's, so it is never paused to keep in step with other partitions' time.
    pub chooses_batches: bool,
    /// Any process of a cluster can read it, so a spout's partitions are shared among them. Each is checked,
    /// resumed and opened only where it is read. Other sources run in process 0.
    pub distributed: bool,
    /// As a lookup's table, its backlog is loaded once it has been idle for this long.
    pub backlog_pause: Duration,
}

impl Manner {
    /// Whether its rows are all there, and nobody waits to hear of their commit.
    pub(crate) fn is_stored_input(&self) -> bool {
        !self.live && !self.acks
    }
}

/// What a call of [`Source::read`] came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// The block is one batch, even if it is empty. Where no source is `live`, `acks` or `chooses_batches`, a
    /// batch may take several.
    Block,
    /// There is nothing now. `read` is called again at once, so it has to wait there.
    Idle,
    /// There will be nothing more.
    End,
}

/// What a spout has yet to read, as far as it knows. See [`Source::lag`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lag {
    /// As of a file.
    Bytes {
        /// What this run has read.
        read: u64,
        /// What is left.
        left: u64,
    },
    /// The records that are left, as of a Kafka partition.
    Records(u64),
}

/// Work that runs beside a source, on a thread of its own. It is called once.
pub type Pump<'a> = Box<dyn FnMut() + Send + 'a>;

/// One spout partition. An error from any method stops the topology.
pub trait Source: Send {
    /// One row.
    type Row: ?Sized;
    /// One batch of rows.
    type Block: Block<Row = Self::Row>;

    /// How the runtime is to treat it.
    fn manner(&self) -> Manner {
        Manner::default()
    }

    /// Called first of all, before any sink opens or anything is stored: the place to find that the input does
    /// not fit the schema. It must change nothing outside itself.
    ///
    /// # Errors
    ///
    /// An error refuses the start.
    fn check(&mut self, _reading: &Reading<'_, Self::Row>) -> Result<(), BoxError> {
        Ok(())
    }

    /// How much is left to read, for metrics and the progress bar. It is asked after `open` and after each
    /// `read`, so it must be cheap.
    fn lag(&self) -> Option<Lag> {
        None
    }

    /// What a checkpoint calls this partition, if not by its place among the spout's.
    fn name(&self) -> Option<String> {
        None
    }

    /// Called once under a checkpoint, before `open`, with what [`Source::position`] said after the last block
    /// that was committed. It must change nothing outside itself.
    ///
    /// # Errors
    ///
    /// If it cannot go on from there, or could not after a crash. That refuses the start.
    fn resume(&mut self, _position: Option<&str>, _reading: &Reading<'_, Self::Row>) -> Result<(), BoxError> {
        Err("it cannot resume after a crash, so it cannot be checkpointed".into())
    }

    /// Where a later run is to go on. Under a checkpoint it is asked after `open` and after each block, which may
    /// be empty. Text, so that people who inspect the checkpoint can read it.
    fn position(&self) -> Option<String> {
        None
    }

    /// The same, by name, for partitions that have appeared since the start and that this source reads too. A
    /// later run gives each a source of its own.
    fn adopted_positions(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Called once, before any source is read.
    fn open<'a>(&mut self, _reading: &Reading<'_, Self::Row>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        Ok(None)
    }

    /// Fills `block`, which is new or cleared. It waits only through `reading`, so that a stop reaches it.
    fn read(&mut self, block: &mut Self::Block, reading: &Reading<'_, Self::Row>) -> Result<Read, BoxError>;

    /// The oldest block that has not been acked is committed.
    fn ack(&mut self, _reading: &Reading<'_, Self::Row>) -> Result<(), BoxError> {
        Ok(())
    }

    /// Another process of a cluster reads this partition. Nothing else is called after this.
    fn cede(&mut self) {}

    /// Called once if `open` succeeded, after the last `read` and `ack`, also if the run failed.
    fn close(&mut self, _reading: &Reading<'_, Self::Row>) -> Result<(), BoxError> {
        Ok(())
    }
}

/// A record that did not parse. It stops the run, unless `split_errors` follows the spout.
#[derive(Debug)]
pub struct BadRecord {
    /// The record as it was read.
    pub raw: Vec<u8>,
    /// The place and the cause.
    pub error: String,
}

/// One batch of one source. Blocks are used again, so their buffers are allocated once.
pub trait Block: Default + Send + Sync {
    /// One row.
    type Row: ?Sized;

    /// Drops the rows.
    fn clear(&mut self);

    /// Gives `take` each record of `share`, in order, and returns their number. With each goes the buffer that
    /// its text is borrowed from, if there is one, which makes that text quicker to use as a key.
    fn each<E>(
        &self,
        share: Share,
        take: impl FnMut(Result<&Self::Row, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E>;
}

impl<T: Sync> Block for &[T] {
    type Row = T;

    fn clear(&mut self) {
        *self = &[];
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        mut take: impl FnMut(Result<&T, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let rows = &self[share.of(self.len())];
        for row in rows {
            take(Ok(row), &[])?;
        }
        Ok(rows.len())
    }
}

impl<T: Send + Sync> Block for Vec<T> {
    type Row = T;

    fn clear(&mut self) {
        self.clear();
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        take: impl FnMut(Result<&T, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        self.as_slice().each(share, take)
    }
}

/// How a spout was declared, from [`Reading::schema`]. See the [module](self) for an example of a source.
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
        self.line.run.ledger.as_ref().is_some_and(|ledger| ledger.has_positions(self.op))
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
    /// less if the batch is read in several blocks, and more if the topology has many keys.
    pub fn portion(&self, per_task: usize) -> usize {
        // Beyond this many tasks, larger batches would cost more in memory than they save.
        self.line.run.batch_scale.block(per_task * self.tasks.min(16), self.blocks).div_ceil(self.partitions)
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

/// When a batch of owned rows is full: at a number of rows, or of bytes as far as the fields' kinds can tell.
pub(crate) struct Budget<Row: ?Sized> {
    pub weigh: fn(&Row) -> usize,
}

impl<Row: ?Sized> Clone for Budget<Row> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Row: ?Sized> Copy for Budget<Row> {}

impl<Row> Budget<Row> {
    pub const BYTES: usize = 2 << 20;
    const ROWS: usize = 1 << 15;

    /// The part of [`Self::BYTES`] that a row takes.
    #[inline]
    pub fn cost(&self, row: &Row) -> usize {
        (size_of::<Row>() + (self.weigh)(row)).max(Self::BYTES / Self::ROWS)
    }
}
