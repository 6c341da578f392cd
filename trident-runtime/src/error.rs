//! The errors that users see, and the wrapper that asks for a retry.

use std::fmt;
use std::sync::Arc;

/// Any error of user code: what bolts, spouts, sinks and aggregators return.
///
/// ```
/// fn parse(text: &str) -> Result<u32, trident::BoxError> {
///     Ok(text.parse()?)
/// }
/// assert!(parse("x").is_err());
/// ```
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A result whose error is a Trident [`Error`] unless said otherwise.
///
/// ```
/// use trident::prelude::*;
///
/// fn print_all(numbers: &[u32]) -> trident::Result<Report> {
///     trident! {
///         spout numbers(n: u32) = numbers;
///         numbers.for_each(|n| println!("{n}"));
///     }
///     .run()
/// }
/// assert_eq!(print_all(&[1, 2])?.rows, 2);
/// # Ok::<(), trident::Error>(())
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a topology did not start or did not finish: the cause, the operation and the batch.
///
/// ```
/// use trident::prelude::*;
///
/// let error = trident! {
///     spout lines(line: String) = FixedBatch::new(1, ["7", "seven"]);
///     lines.with(n = |line| line.parse::<u32>())?.name("parse").for_each(|n| println!("{n}"));
/// }
/// .run()
/// .unwrap_err();
///
/// assert_eq!(error.operation().unwrap().name.as_deref(), Some("parse"));
/// assert_eq!(error.batch(), Some(2));
/// assert!(error.reason().is::<std::num::ParseIntError>());
/// ```
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    operation: Option<Operation>,
    batch: Option<u64>,
    reason: BoxError,
}

/// One operation of a pipeline, and where it stands in the source. See [`Error`] for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operation {
    /// What it is: `"filter"`, `"spout"`, …
    pub kind: &'static str,
    /// What `name(…)` called it; for a spout, the name of its stream.
    pub name: Option<String>,
    /// The source file.
    pub file: &'static str,
    /// The line in that file, from 1.
    pub line: u32,
}

/// The reason of an error that was a panic.
#[derive(Debug)]
pub(crate) struct Panic(pub String);

/// The reason why a call into a topology got no answer.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Unanswered {
    NotStarted,
    Stopped,
    Elsewhere,
    Uncommitted,
    TimedOut,
}

impl Error {
    /// An error that belongs to no operation, such as a file that does not open.
    pub fn new(reason: impl Into<BoxError>) -> Self {
        Self::at(None, None, reason.into())
    }

    pub(crate) fn at(operation: Option<Operation>, batch: Option<u64>, reason: BoxError) -> Self {
        Self(Arc::new(Details { operation, batch, reason }))
    }

    /// The operation that failed.
    pub fn operation(&self) -> Option<&Operation> {
        self.0.operation.as_ref()
    }

    /// The batch that failed, from 1; `None` if the failure came before or after the batches.
    pub fn batch(&self) -> Option<u64> {
        self.0.batch
    }

    /// The error that the operation returned, ready for `downcast_ref`.
    pub fn reason(&self) -> &(dyn std::error::Error + Send + Sync + 'static) {
        &*self.0.reason
    }

    /// Whether a DRPC call has timed out.
    pub fn is_timeout(&self) -> bool {
        self.0.reason.downcast_ref() == Some(&Unanswered::TimedOut)
    }

    /// Whether a `send`, `feed` or `call` failed because its topology had not started, had stopped or has failed.
    pub fn is_unavailable(&self) -> bool {
        self.0.reason.is::<Unanswered>() && !self.is_timeout()
    }

    /// Whether the operation panicked, rather than returned an error.
    pub fn is_panic(&self) -> bool {
        self.0.reason.is::<Panic>()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.kind)?;
        if let Some(name) = &self.name {
            write!(f, " {name:?}")?;
        }
        write!(f, " at {}:{}", self.file, self.line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_panic() { "panicked" } else { "failed" };
        match (self.operation(), self.batch()) {
            (Some(operation), Some(batch)) => write!(f, "{operation} {verb} in batch {batch}: ")?,
            (Some(operation), None) => write!(f, "{operation} {verb}: ")?,
            (None, _) if self.is_panic() => write!(f, "the topology panicked: ")?,
            (None, _) => {}
        }
        self.0.reason.fmt(f)
    }
}

/// The same as `Display`, because this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {
    // The reason itself is part of the message, so a printed chain goes on with what lies behind it.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.reason.source()
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Panic {}

impl fmt::Display for Unanswered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotStarted => {
                "no topology reads this spout: `spawn` it first, or `run` it on another thread"
            }
            Self::Stopped => "the topology has stopped, and takes no more rows",
            Self::Elsewhere => "in a cluster, only process 0 takes rows and calls",
            Self::Uncommitted => "the topology failed before this batch was committed",
            Self::TimedOut => "the call has timed out",
        })
    }
}

impl std::error::Error for Unanswered {}

/// Marks an error as passing: the one call that returned it is tried again, as [`Retry`](crate::Retry) says.
///
/// It counts in stateless closures, `for_each`, bolts, spouts and sinks. In `scan` and in aggregators, where
/// the failed call may have changed state, it is an ordinary error.
///
/// ```
/// use std::sync::atomic::{AtomicBool, Ordering};
/// use trident::prelude::*;
///
/// let busy = AtomicBool::new(true);
/// let fetch = |id: u32| if busy.swap(false, Ordering::Relaxed) { Err("busy") } else { Ok(id * 2) };
/// let mut rows = Vec::new();
/// let report = trident! {
///     spout ids(id: u32) = iter([21]);
///     ids.map(answer = |id| fetch(id).map_err(Transient))?.sink(&mut rows);
/// }
/// .run()?;
/// assert_eq!((rows, report.retries), (vec![42], 1));
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transient<E>(pub E);

/// A boxed [`Transient`]: one type for every `E`, so that a downcast finds it.
#[derive(Debug)]
pub(crate) struct Retryable(pub BoxError);

impl<E: Into<BoxError>> From<Transient<E>> for BoxError {
    fn from(Transient(error): Transient<E>) -> Self {
        Box::new(Retryable(error.into()))
    }
}

impl fmt::Display for Retryable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Retryable {}
