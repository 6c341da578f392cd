//! Ending a run from outside, and waiting for one in the background.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::thread::JoinHandle;

use crate::driver::control::{Control, Finish};
use crate::error::{Error, Result};
use crate::observe::{Metrics, Monitor};
use crate::report::Report;
use crate::wait::Pending;

/// Ends a topology's input. It can be cloned, and used from any thread, the topology's own too.
///
/// ```
/// use trident::prelude::*;
///
/// let topology = trident! {
///     spout ticks(n: u32) = FixedBatch::new(2, [1, 2, 3]).cycle();
///     ticks.for_each(|n| println!("{n}"));
/// };
/// let stopper = topology.stopper();
/// std::thread::spawn(move || stopper.stop());
/// topology.run()?;
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stopper(pub(crate) Arc<Control>);

impl Stopper {
    /// Ends the input and returns at once. Accepted rows are processed, and what waits for the end fires.
    pub fn drain(&self) {
        self.0.end_input(Finish::Drained);
    }

    /// Returns at once too. Under a checkpoint, accepted rows are committed and open windows stay open for the
    /// next run; without one, the same as [`drain`](Self::drain). Of several calls of either, the first counts.
    pub fn stop(&self) {
        self.0.stop();
    }
}

/// A topology that runs in the background. Dropping it stops the topology and waits for it.
///
/// ```
/// use trident::prelude::*;
///
/// let (inbox, seen) = (Inbox::new(), State::new("seen"));
/// let handle = trident! {
///     spout users(name: String) = &inbox;
///     users.group_by(name).persistent_aggregate(&seen, visits = Count());
/// }
/// .spawn()?;
///
/// inbox.send("ann")?;
/// handle.drain();
/// assert_eq!(handle.wait()?.rows, 1);
/// assert_eq!(seen.get("ann"), Some(1));
/// # Ok::<(), trident::Error>(())
/// ```
#[must_use = "dropping the handle stops the topology"]
pub struct Handle {
    /// `None` once it has been waited for.
    thread: Option<JoinHandle<Result<Report>>>,
    ended: Pending<()>,
    stopper: Stopper,
    monitor: Monitor,
}

impl Handle {
    pub(crate) fn new(
        thread: JoinHandle<Result<Report>>,
        ended: Pending<()>,
        stopper: Stopper,
        monitor: Monitor,
    ) -> Self {
        Self { thread: Some(thread), ended, stopper, monitor }
    }

    /// Blocks until the topology has ended.
    ///
    /// # Errors
    ///
    /// As [`Topology::run`](crate::Topology::run); also when called from the topology's own code.
    pub fn wait(mut self) -> Result<Report> {
        self.join()
    }

    fn join(&mut self) -> Result<Report> {
        if self.stopper.0.employs_this_thread() {
            return Err(Error::new("a topology cannot wait for itself"));
        }
        let thread = self.thread.take().ok_or_else(|| Error::new("the handle has been awaited already"))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// See [`Stopper::drain`].
    pub fn drain(&self) {
        self.stopper.drain();
    }

    /// See [`Stopper::stop`].
    pub fn stop(&self) {
        self.stopper.stop();
    }

    /// A token that outlives this handle.
    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// The topology's totals so far. See [`Monitor`] for an example.
    pub fn metrics(&self) -> Metrics {
        self.monitor.metrics()
    }

    /// A view of the topology that outlives this handle.
    pub fn monitor(&self) -> Monitor {
        self.monitor.clone()
    }

    /// Whether the topology has ended, so that `wait` would not block.
    pub fn is_finished(&self) -> bool {
        self.thread.as_ref().is_none_or(JoinHandle::is_finished)
    }
}

/// [`Handle::wait`] for async code. Await `&mut handle` where the future may be dropped, as in a `select!`.
impl Future for Handle {
    type Output = Result<Report>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if !self.stopper.0.employs_this_thread() {
            ready!(self.ended.poll_settled(context));
        }
        // The thread has nothing left to do but to return.
        Poll::Ready(self.join())
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("is_finished", &self.is_finished()).finish_non_exhaustive()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.stopper.0.abandon();
            if !self.stopper.0.employs_this_thread() {
                // Whoever wants the result calls `wait`.
                let _ = thread.join();
            }
        }
    }
}
