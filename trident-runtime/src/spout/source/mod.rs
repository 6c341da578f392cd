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

mod block;
mod budget;
mod reading;

use std::time::Duration;

pub use self::block::{BadRecord, Block};
pub(crate) use self::budget::Budget;
pub use self::reading::{Reading, Schema};
use crate::error::BoxError;
pub use crate::exchange::Share;
use crate::field::Fits;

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
    /// What one `read` gives.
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
