//! A pipeline that is ready to run, and its settings.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::Builder;

use crossbeam_channel::Sender;

use crate::driver::control::Control;
use crate::driver::graph::MAX_TASKS;
use crate::error::{Error, Result};
use crate::fault::contain;
use crate::handle::{Handle, Stopper};
use crate::report::Report;
use crate::retry::Retry;
use crate::time::ManualClock;
use crate::time::clock::Clock;

#[derive(Debug)]
pub(crate) struct Settings {
    pub clock: Clock,
    pub parallelism: usize,
    pub max_pending: usize,
    pub retry: Retry,
}

/// What generated code is handed when its run starts.
pub struct Launch {
    pub(crate) settings: Settings,
    pub(crate) control: Arc<Control>,
    started: Option<Sender<()>>,
}

impl Launch {
    /// Tells `spawn` that the run has started well.
    pub(crate) fn announce(&mut self) {
        if let Some(started) = self.started.take() {
            let _ = started.send(());
        }
    }
}

/// What `trident!` gives: a pipeline that has not started yet. It borrows what its closures mention for
/// `'env`, unless it was made with `trident!(move { … })`.
///
/// ```
/// use trident::prelude::*;
///
/// fn total(numbers: Vec<u32>, sum: &State<(), u64>) -> Topology<'static> {
///     trident! {
///         spout numbers(n: u32) = iter(numbers);
///         numbers.persistent_aggregate(sum, total = Sum(n));
///     }
/// }
///
/// let sum = State::new("sum");
/// total(vec![1, 2, 3], &sum).parallelism(2).max_pending(8).run()?;
/// assert_eq!(sum.get(()), Some(6));
/// # Ok::<(), trident::Error>(())
/// ```
#[must_use = "a topology does nothing until `.run()` or `.spawn()`"]
pub struct Topology<'env> {
    build_and_run: Box<dyn FnOnce(Launch) -> Result<Report> + Send + 'env>,
    settings: Settings,
    control: Arc<Control>,
}

/// Makes a topology. `setup` holds the values that were evaluated where the macro stands; they are an
/// argument, since a closure that is not `move` would only borrow the `Copy` ones.
pub fn topology<'env, Setup: Send + 'env>(
    setup: Setup,
    build_and_run: impl FnOnce(Setup, Launch) -> Result<Report> + Send + 'env,
) -> Topology<'env> {
    Topology {
        build_and_run: Box::new(|launch| build_and_run(setup, launch)),
        settings: Settings {
            clock: Clock::default(),
            parallelism: 1,
            max_pending: 4,
            retry: Retry::default(),
        },
        control: Arc::default(),
    }
}

impl Topology<'_> {
    /// Sets the number of tasks of each stage that has no `parallelism_hint`: 1 to 1024, by default 1.
    pub fn parallelism(mut self, tasks: usize) -> Self {
        self.settings.parallelism = tasks;
        self
    }

    /// Sets how many batches may be under way, by default 4. Spouts wait while there are that many.
    pub fn max_pending(mut self, batches: usize) -> Self {
        self.settings.max_pending = batches;
        self
    }

    /// Sets how [`Transient`](crate::Transient) errors are retried.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.settings.retry = retry;
        self
    }

    /// Goes by a clock that a test moves, in place of the system's. See [`ManualClock`] for an example.
    pub fn clock(mut self, clock: &ManualClock) -> Self {
        self.settings.clock = Clock::manual(clock.clone());
        self
    }

    /// A token that ends this topology's input from elsewhere, before or during the run.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.control.clone())
    }

    /// Blocks until every spout has ended and everything is committed. No thread outlives the call.
    ///
    /// # Errors
    ///
    /// The first error or panic of any operation, or a setting that is out of range. The batches before the
    /// failed one are committed.
    pub fn run(self) -> Result<Report> {
        // User code never runs on the caller's thread, which may belong to an async runtime.
        std::thread::scope(|scope| {
            let thread = main_thread().spawn_scoped(scope, || self.run_here(None)).map_err(Error::new)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// For input that will grow: reads what is there now, and then ends as [`Stopper::stop`] does. Under a
    /// checkpoint, open windows stay open, and the next run goes on with what has come since.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run).
    pub fn run_available(self) -> Result<Report> {
        self.control.reads_available.store(true, Ordering::Relaxed);
        self.run()
    }

    fn run_here(self, started: Option<Sender<()>>) -> Result<Report> {
        let Self { build_and_run, settings, control } = self;
        let Settings { parallelism, max_pending, .. } = settings;
        if !(1..=MAX_TASKS).contains(&parallelism) {
            return Err(Error::new(format!(
                "a stage runs on 1 to {MAX_TASKS} tasks, but `parallelism` is {parallelism}"
            )));
        }
        if max_pending == 0 {
            return Err(Error::new("`max_pending` is 0, so no batch could start; it must be 1 or more"));
        }
        control.employ_this_thread();
        // What is left to catch here is a panic in the `Drop` of something captured.
        contain(|| Ok(build_and_run(Launch { settings, control, started })))
            .unwrap_or_else(|fault| Err(Error::new(fault.into_parts().1)))
    }
}

impl Topology<'static> {
    /// Runs in the background. Returns once every bolt is prepared, every spout and sink is open, and a
    /// checkpoint has been recovered.
    ///
    /// # Errors
    ///
    /// Whatever kept the topology from starting. Later errors come from [`Handle::wait`].
    pub fn spawn(self) -> Result<Handle> {
        let stopper = self.stopper();
        let (started, has_started) = crossbeam_channel::bounded(1);
        let thread = main_thread().spawn(|| self.run_here(Some(started))).map_err(Error::new)?;
        let handle = Handle::new(thread, stopper);
        match has_started.recv() {
            Ok(()) => Ok(handle),
            Err(_) => Err(handle.wait().expect_err("a run that does not start has failed")),
        }
    }
}

fn main_thread() -> Builder {
    Builder::new().name("trident-worker".into())
}

impl fmt::Debug for Topology<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Topology").field("settings", &self.settings).finish_non_exhaustive()
    }
}
