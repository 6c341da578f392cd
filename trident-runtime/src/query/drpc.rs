//! DRPC: each call is one batch of a graph of its own, which runs beside that of the data.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::{BoxError, Error, Result, Unanswered};
use crate::sink::{Sink, SinkContext};
use crate::spout::queue::{Filler, Sender, Taker};
use crate::spout::source::{Budget, Manner, Pump, Read, Reading, Source};
use crate::state::Key;
use crate::sync::lock;
use crate::wait::{How, Missed, Promise, blocking, promise};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

type Answer<Row> = Promise<Result<Vec<Row>>>;

/// A function that a topology computes: the spout of a chain that ends in `reply`. `Row` is what it replies, and
/// `Args` its spout's fields.
///
/// Each call is one batch. Calls run beside the data batches and never queue behind them; among themselves they
/// keep their order. They write no state, and an error or a panic in one goes to its caller alone. The spout ends
/// when the topology is stopped, or when the last clone is dropped.
///
/// ```
/// use trident::prelude::*;
///
/// let (lines, counts, total) = (Feeder::new(), State::new("counts"), Drpc::new("total"));
/// let _running = trident! {
///     spout lines(line: String) = &lines;
///     lines.each(word = words(line)).group_by(word).persistent_aggregate(&counts, count = Count());
///
///     spout requests(args: String) = &total;
///     requests
///         .each(word = words(args))
///         .state_query(&counts, count = Get(word))
///         .aggregate(total = Sum(count))
///         .reply(total);
/// }
/// .spawn()?;
///
/// lines.feed(["the cat", "the end"])?;
/// assert_eq!(total.call("the cat dog")?, [3]);
/// # Ok::<(), trident::Error>(())
/// ```
pub struct Drpc<Row, Args = String> {
    name: Arc<str>,
    timeout: Duration,
    fields: Arc<AtomicUsize>,
    sender: Sender<(Args, Answer<Row>)>,
}

impl<Row, Args> Drpc<Row, Args> {
    /// A function that no topology computes yet. Errors and URLs call it by this name.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            name: name.as_ref().into(),
            timeout: DEFAULT_TIMEOUT,
            fields: Arc::default(),
            sender: Sender::new(Filler::Application),
        }
    }

    /// Sets how long calls through this clone wait, by default 30 s.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many fields its `reply` has, which `Row` does not tell: one field may hold a tuple. It is 0 until a
    /// pipeline names this function.
    pub fn reply_fields(&self) -> usize {
        self.fields.load(Relaxed)
    }

    /// Blocks until the rows for `args` are there. `&str` serves for `String`, also inside a tuple.
    ///
    /// # Errors
    ///
    /// The error or panic of an operation in this call. Also if the call [times out](Error::is_timeout), if the
    /// topology [is not running](Error::is_unavailable), or if this is one of the topology's own threads.
    pub fn call(&self, args: impl Key<Args>) -> Result<Vec<Row>> {
        blocking(self.ask(How::Blocking, args.into_key()))
    }

    /// [`call`](Self::call) for async code. If the future is dropped, the stages that are left skip the call.
    ///
    /// # Errors
    ///
    /// As `call`.
    pub async fn call_async(&self, args: impl Key<Args>) -> Result<Vec<Row>> {
        self.ask(How::Async, args.into_key()).await
    }

    async fn ask(&self, how: How, args: Args) -> Result<Vec<Row>> {
        let ((answer, pending), deadline) = (promise(), Instant::now().checked_add(self.timeout));
        self.sender.ask(how, (args, answer), deadline).await?;
        pending.get(how, deadline).await.unwrap_or_else(|missed| match missed {
            Missed::Dropped => Err(Error::new(Unanswered::Stopped)),
            Missed::TimedOut => Err(Error::new(Unanswered::TimedOut)),
        })
    }
}

impl<Row, Args> Clone for Drpc<Row, Args> {
    fn clone(&self) -> Self {
        let (name, fields, sender) = (self.name.clone(), self.fields.clone(), self.sender.clone());
        Self { name, timeout: self.timeout, fields, sender }
    }
}

impl<Row, Args> fmt::Debug for Drpc<Row, Args> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Drpc")
            .field("name", &self.name)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}

/// The calls that are under way, as the driver sees them.
pub(crate) trait Calls: Send + Sync {
    /// Once false, it stays so.
    fn is_awaited(&self, batch: u64) -> bool;
    /// Answers the call, unless that has been done.
    fn finish(&self, batch: u64, outcome: Result<()>);
}

/// The same by batch, with the rows that each has so far. It is also the sink of `reply`.
pub struct Replies<Row>(Arc<Mutex<BTreeMap<u64, (Answer<Row>, Vec<Row>)>>>);

impl<Row> Clone for Replies<Row> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Row: Send> Calls for Replies<Row> {
    fn is_awaited(&self, batch: u64) -> bool {
        lock(&self.0).get(&batch).is_some_and(|(answer, _)| answer.is_awaited())
    }

    fn finish(&self, batch: u64, outcome: Result<()>) {
        let call = lock(&self.0).remove(&batch);
        call.into_iter()
            .zip([outcome])
            .for_each(|((answer, rows), outcome)| answer.keep(outcome.map(|()| rows)));
    }
}

#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for Replies<Row> {
    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        Ok(lock(&self.0).get_mut(&context.batch()).into_iter().for_each(|(_, kept)| kept.append(rows)))
    }
}

pub struct Requests<Row, Args> {
    taker: Taker<(Args, Answer<Row>)>,
    replies: Replies<Row>,
    /// It is its graph's only spout, so its blocks and the batches count alike.
    batches: u64,
}

impl<Row: Send, Args: Send + Sync> Source for Requests<Row, Args> {
    type Row = Args;
    type Block = Vec<Args>;

    fn manner(&self) -> Manner {
        Manner { live: true, drains: true, chooses_batches: true, ..Manner::default() }
    }

    fn cede(&mut self) {
        self.taker.cede();
    }

    fn open<'a>(&mut self, reading: &Reading<'_, Args>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        // Calls that have timed out stay queued while a stage is stuck, so each counts for much and few are let in.
        self.taker.open(reading, Budget { weigh: |_| Budget::<Args>::BYTES / 256 }).map(|()| None)
    }

    fn read(&mut self, block: &mut Vec<Args>, reading: &Reading<'_, Args>) -> Result<Read, BoxError> {
        Ok(self.taker.take_one(reading).map_or_else(std::convert::identity, |(args, answer)| {
            self.batches += 1;
            lock(&self.replies.0).insert(self.batches, (answer, Vec::new()));
            block.push(args);
            Read::Block
        }))
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` brings no requests with `{Args}` to reply to",
    label = "a chain from this spout ends in `reply`",
    note = "write `&drpc` here, after `let drpc = Drpc::new(\"name\");`"
)]
pub trait IntoRequests<Row, Args> {
    fn requests(&self, fields: usize) -> (Requests<Row, Args>, Replies<Row>);
}

#[diagnostic::do_not_recommend]
impl<Row, Args> IntoRequests<Row, Args> for Drpc<Row, Args> {
    fn requests(&self, fields: usize) -> (Requests<Row, Args>, Replies<Row>) {
        self.fields.store(fields, Relaxed);
        let replies = Replies(Arc::default());
        (Requests { taker: self.sender.taker(), replies: replies.clone(), batches: 0 }, replies)
    }
}

#[diagnostic::do_not_recommend]
impl<Row, Args, D: IntoRequests<Row, Args>> IntoRequests<Row, Args> for &D {
    fn requests(&self, fields: usize) -> (Requests<Row, Args>, Replies<Row>) {
        D::requests(self, fields)
    }
}
