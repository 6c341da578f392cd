//! How a failure travels from a fused loop to the driver, and how it learns which operation caused it.
//!
//! Neither costs anything while rows succeed: a [`Fault`] is one pointer, and a [`Blame`] runs only during
//! unwinding.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::{BoxError, Panic, Retryable};

/// An operation's index in its topology's list.
pub type OpId = usize;

/// The result of generated code. Nothing converts into a [`Fault`], so a `?` or `return` that a macro hides
/// in a user's closure cannot leave the stage.
pub type Flow<T = ()> = Result<T, Fault>;

/// A failure on its way to becoming an [`Error`](crate::Error).
#[derive(Debug)]
pub struct Fault(Box<(Option<OpId>, BoxError)>);

impl Fault {
    /// A failure that the caller will attribute.
    #[cold]
    pub fn new(reason: impl Into<BoxError>) -> Self {
        let reason = reason.into().downcast::<Retryable>().map_or_else(|other| other, |marked| marked.0);
        Self(Box::new((None, reason)))
    }

    /// Attributes the failure to `op`, unless an operation further in has claimed it.
    #[cold]
    pub fn within(mut self, op: OpId) -> Self {
        self.0.0.get_or_insert(op);
        self
    }

    pub(crate) fn op(&self) -> Option<OpId> {
        self.0.0
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn reason(&self) -> &(dyn std::error::Error + 'static) {
        &*self.0.1
    }

    pub(crate) fn into_parts(self) -> (Option<OpId>, BoxError) {
        *self.0
    }
}

thread_local! {
    /// The innermost operation that the current panic has unwound through.
    static BLAMED: Cell<Option<OpId>> = const { Cell::new(None) };
}

/// Names the operation at fault if a panic unwinds through it.
pub struct Blame(pub OpId);

impl Blame {
    /// The operation has returned.
    #[inline(always)]
    pub fn clear(self) {
        std::mem::forget(self);
    }
}

impl Drop for Blame {
    /// Inlined, so that a guard needs no address, and a loop does not store one for each row.
    #[inline(always)]
    fn drop(&mut self) {
        blame_if_panicking(self.0);
    }
}

#[cold]
#[inline(never)]
fn blame_if_panicking(op: OpId) {
    if std::thread::panicking() && BLAMED.get().is_none() {
        BLAMED.set(Some(op));
    }
}

/// Runs `work`, and attributes its failure or panic to `op`.
#[inline(always)]
pub(crate) fn within<T>(op: OpId, work: impl FnOnce() -> Flow<T>) -> Flow<T> {
    let blame = Blame(op);
    let result = work();
    blame.clear();
    result.map_err(|fault| fault.within(op))
}

/// Runs `work`, and turns a panic into a fault.
pub(crate) fn contain<T>(work: impl FnOnce() -> Flow<T>) -> Flow<T> {
    BLAMED.set(None);
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        let panic = Panic(text.unwrap_or("a panic without a message").to_owned());
        Err(Fault(Box::new((BLAMED.take(), Box::new(panic)))))
    })
}
