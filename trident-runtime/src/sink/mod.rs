//! Sinks: where rows go once every stage has finished their batch.

mod context;
mod delivery;
#[cfg(feature = "checkpoint")]
mod exactly_once;
mod memory;
#[cfg(feature = "checkpoint")]
mod outbox;
mod resume;
mod shared;

pub use self::context::{SinkCheckpoint, SinkContext};
pub use self::delivery::{Delivery, collect};
pub(crate) use self::memory::{ABANDONED, PATIENCE};
#[cfg(feature = "checkpoint")]
pub(crate) use self::outbox::Courier;
pub use self::resume::{Packed, Resume};
use crate::error::BoxError;

/// Takes a stream's rows: tuples in field order, or bare values for one field. `&mut Vec` and channel senders
/// are sinks.
///
/// A sink sees a batch only after every stage has finished it, in batch order, on one thread at a time. Any
/// method may return [`Transient`](crate::Transient) to be called again; another error stops the topology.
///
/// ```
/// use trident::prelude::*;
///
/// struct Log<'a>(&'a mut String);
///
/// impl Sink<u32> for Log<'_> {
///     fn write(&mut self, rows: &mut Vec<u32>, context: &SinkContext<'_>) -> Result<(), BoxError> {
///         *self.0 += &format!("{}: {rows:?} ", context.batch());
///         Ok(())
///     }
/// }
///
/// let mut log = String::new();
/// trident! {
///     spout numbers(n: u32) = FixedBatch::new(2, [7, 8, 9]);
///     numbers.sink(Log(&mut log));
/// }
/// .run()?;
/// assert_eq!(log, "1: [7, 8] 2: [9] ");
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Sink<Row>: Send {
    /// Whether each process of a cluster writes the rows of its own tasks. If not, all rows go to process 0, and
    /// the sink is opened only there.
    ///
    /// Under a checkpoint each process's sink has a [name](SinkCheckpoint::name) of its own. When there are fewer
    /// processes than before, one sink finishes the others' work at the start: it is resumed, opened, written and
    /// closed under each of their names, and then resumed and opened under its own.
    fn is_distributed(&self) -> bool {
        false
    }

    /// Called once under a checkpoint, before `open` and before anything is stored. It must change nothing.
    /// A sink that stores each batch's id together with its rows reports the last id here, and is then
    /// exactly-once; see [`Resume`].
    ///
    /// # Errors
    ///
    /// An error refuses the start.
    fn resume(&mut self, _context: &SinkContext<'_>) -> Result<Resume<Row>, BoxError> {
        Ok(Resume::at_least_once())
    }

    /// Called once, after recovery and before any row is read.
    fn open(&mut self, _context: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(())
    }

    /// Called once for each batch that has rows for this sink. It may take them out of `rows`; a retry gets
    /// those that are left.
    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError>;

    /// Whether `write` may get a batch in several pieces, as the tasks have made them, which saves copying it.
    fn takes_pieces(&self) -> bool {
        false
    }

    /// Takes the place of `write` for a sink that has resumed with [`Resume::packed`]. It gets all batches that
    /// are due, in order, and they must be durable when it returns. A retry gets all of them again.
    fn write_packed(&mut self, _batches: &[Packed<'_>], _context: &SinkContext<'_>) -> Result<(), BoxError> {
        Err("a sink that resumes with `Resume::packed` must implement `write_packed`".into())
    }

    /// For an exactly-once sink that cannot store a batch's id with its rows, as a file cannot: where its output
    /// stands after the last batch that it has written. It is asked after `open` and after each write, and a
    /// later run finds it in [`SinkCheckpoint::position`].
    fn position(&self) -> Option<String> {
        None
    }

    /// Called once if `open` succeeded, after the last batch, also if the run failed.
    fn close(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}
