//! Spouts that the application feeds: a batch at a time, or a row at a time.

use std::collections::VecDeque;
use std::fmt;

use super::common::{needs_no_position, one_partition};
use super::queue::{Filler, Sender, Taker};
use super::source::{Batches, Budget, Manner, Pump, Read, Reading, Records, Source};
use crate::error::{BoxError, Error, Result, Unanswered};
use crate::wait::{How, Promise, blocking, promise};

/// A spout that takes rows one by one, from any number of threads. The runtime cuts the batches.
///
/// It ends when the topology is drained, or when the last clone is dropped. Until it is full it also takes
/// rows before the topology starts.
///
/// ```
/// use trident::prelude::*;
///
/// let (inbox, total) = (Inbox::new(), State::new("total"));
/// let handle = trident! {
///     spout payments(cents: u32) = &inbox;
///     payments.persistent_aggregate(&total, total = Sum(cents));
/// }
/// .spawn()?;
///
/// inbox.send(250)?;
/// inbox.send(99)?;
/// drop(inbox);
/// handle.wait()?;
/// assert_eq!(total.get(()), Some(349));
/// # Ok::<(), trident::Error>(())
/// ```
pub struct Inbox<T>(Sender<T>);

impl<T> Inbox<T> {
    /// An empty inbox.
    pub fn new() -> Self {
        Self(Sender::new(Filler::Application))
    }

    /// Hands over one row. Blocks while the inbox is full: 32,768 rows, or about 2 MiB.
    ///
    /// # Errors
    ///
    /// If the topology has stopped or failed. Also if the inbox is full and waiting cannot help: no topology
    /// starts within 10 s, or this is one of the topology's own threads.
    pub fn send(&self, row: T) -> Result<()> {
        blocking(self.0.send(How::Blocking, row))
    }

    /// [`send`](Self::send) for async code. If the future is dropped before it is done, the row has not been sent.
    ///
    /// # Errors
    ///
    /// As `send`.
    pub async fn send_async(&self, row: T) -> Result<()> {
        self.0.send(How::Async, row).await
    }
}

pub struct InboxSource<T>(Taker<T>);

impl<T: Send + Sync> Source for InboxSource<T> {
    type Row = T;
    type Block = Vec<T>;

    needs_no_position!();

    fn manner(&self) -> Manner {
        Manner { live: true, drains: true, ..Manner::default() }
    }

    fn open<'a>(&mut self, reading: &Reading<'_, T>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        self.0.open(reading, reading.budget).map(|()| None)
    }

    fn cede(&mut self) {
        self.0.cede();
    }

    fn read(&mut self, block: &mut Vec<T>, reading: &Reading<'_, T>) -> Result<Read, BoxError> {
        Ok(self.0.take(block, reading))
    }
}

one_partition!([T: Send + Sync] &Inbox<T> => InboxSource<T>, Records, |inbox| InboxSource(inbox.0.taker()));
one_partition!([T: Send + Sync] Inbox<T> => InboxSource<T>, Records, |inbox| InboxSource(inbox.0.taker()));

/// A batch, and where to say that it is committed.
type Feed<T> = (Vec<T>, Promise<()>);

/// A spout that takes one batch at a time and tells when it is committed: for tests, and for callers that must
/// know. It ends when the topology is drained, or when the last clone is dropped.
///
/// ```
/// use trident::prelude::*;
///
/// let (feeder, counts) = (Feeder::new(), State::new("counts"));
/// let _running = trident! {
///     spout visits(page: String) = &feeder;
///     visits.group_by(page).persistent_aggregate(&counts, count = Count());
/// }
/// .spawn()?;
///
/// feeder.feed(["home", "cart", "home"])?;
/// assert_eq!(counts.get("home"), Some(2));
/// # Ok::<(), trident::Error>(())
/// ```
pub struct Feeder<T>(Sender<Feed<T>>);

impl<T> Feeder<T> {
    /// A feeder that no topology reads yet.
    pub fn new() -> Self {
        Self(Sender::new(Filler::Application))
    }

    /// Makes `rows` one batch, even if there are none, and blocks until that batch is committed.
    ///
    /// # Errors
    ///
    /// If the topology has stopped, or fails before the commit (its handle has the cause). Also if waiting
    /// cannot help: no topology starts within 10 s, or this is one of the topology's own threads.
    pub fn feed(&self, rows: impl IntoIterator<Item = T>) -> Result<()> {
        blocking(self.hand_over(How::Blocking, rows.into_iter().collect()))
    }

    /// [`feed`](Self::feed) for async code. If the future is dropped before it is done, the batch is committed
    /// whole or not at all.
    ///
    /// # Errors
    ///
    /// As `feed`.
    pub async fn feed_async(&self, rows: impl IntoIterator<Item = T>) -> Result<()> {
        self.hand_over(How::Async, rows.into_iter().collect()).await
    }

    async fn hand_over(&self, how: How, rows: Vec<T>) -> Result<()> {
        let (commit, committed) = promise();
        self.0.ask(how, (rows, commit), None).await?;
        committed.get(how, None).await.map_err(|_| Error::new(Unanswered::Uncommitted))
    }
}

pub struct FeederSource<T> {
    taker: Taker<Feed<T>>,
    uncommitted: VecDeque<Promise<()>>,
}

impl<T> FeederSource<T> {
    fn new(feeder: &Feeder<T>) -> Self {
        Self { taker: feeder.0.taker(), uncommitted: VecDeque::new() }
    }
}

impl<T: Send + Sync> Source for FeederSource<T> {
    type Row = T;
    type Block = Vec<T>;

    needs_no_position!();

    fn manner(&self) -> Manner {
        Manner { live: true, drains: true, acks: true, chooses_batches: true, ..Manner::default() }
    }

    fn open<'a>(&mut self, reading: &Reading<'_, T>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        // Each caller waits for its batch, so the callers bound what the queue holds.
        self.taker.open(reading, Budget { weigh: |_| 0 }).map(|()| None)
    }

    fn read(&mut self, block: &mut Vec<T>, reading: &Reading<'_, T>) -> Result<Read, BoxError> {
        Ok(self.taker.take_one(reading).map_or_else(std::convert::identity, |(rows, commit)| {
            *block = rows;
            self.uncommitted.push_back(commit);
            Read::Block
        }))
    }

    fn cede(&mut self) {
        self.taker.cede();
    }

    fn ack(&mut self, _: &Reading<'_, T>) -> Result<(), BoxError> {
        if let Some(commit) = self.uncommitted.pop_front() {
            commit.keep(());
        }
        Ok(())
    }
}

one_partition!([T: Send + Sync] &Feeder<T> => FeederSource<T>, Batches, |feeder| FeederSource::new(feeder));
one_partition!([T: Send + Sync] Feeder<T> => FeederSource<T>, Batches, |feeder| FeederSource::new(&feeder));

/// Deriving these would ask the same of `T`.
macro_rules! handle {
    ($($handle:ident),*) => {$(
        impl<T> Clone for $handle<T> {
            fn clone(&self) -> Self {
                Self(self.0.clone())
            }
        }
        impl<T> Default for $handle<T> {
            fn default() -> Self {
                Self::new()
            }
        }
        impl<T> fmt::Debug for $handle<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($handle)).finish_non_exhaustive()
            }
        }
    )*};
}
handle!(Inbox, Feeder);
