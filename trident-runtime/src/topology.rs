//! A pipeline that is ready to run, and its settings.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::Builder;
use std::time::Duration;

use crossbeam_channel::Sender;

use crate::asynchronous::Executor;
use crate::driver::control::Control;
use crate::driver::graph::MAX_TASKS;
use crate::error::{Error, Result};
use crate::fault::contain;
use crate::handle::{Handle, Stopper};
use crate::observe::gauges::Gauges;
use crate::observe::outline::Sketch;
use crate::observe::watch::watch;
use crate::observe::{Commit, Monitor, trace};
use crate::report::Report;
use crate::retry::Retry;
use crate::time::ManualClock;
use crate::time::clock::Clock;
use crate::wait::promise;

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub clock: Clock,
    pub parallelism: usize,
    pub max_pending: usize,
    pub retry: Retry,
    pub stall_warning: Duration,
    pub executor: Option<Executor>,
    #[cfg(feature = "progress")]
    pub shows_progress: bool,
}

/// What generated code is handed when its run starts.
pub struct Launch<'env> {
    pub(crate) settings: Settings,
    pub(crate) control: Arc<Control>,
    pub(crate) gauges: Arc<Gauges>,
    pub(crate) on_commit: Option<Box<dyn FnMut(Commit) + Send + 'env>>,
    /// Tells `spawn` that the run has started well.
    pub(crate) started: Option<Sender<()>>,
}

impl Launch<'_> {
    /// The same for another graph of the topology.
    pub(crate) fn beside(&self) -> Self {
        let (settings, control, gauges) = (self.settings.clone(), self.control.clone(), self.gauges.clone());
        Self { settings, control, gauges, on_commit: None, started: None }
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
    build_and_run: Box<dyn FnOnce(Launch<'env>) -> Result<Report> + Send + 'env>,
    launch: Launch<'env>,
    on_failure: Option<Box<dyn FnOnce(&Error) + Send + 'env>>,
}

/// Makes a topology. `setup` holds the values that were evaluated where the macro stands; they are an
/// argument, since a closure that is not `move` would only borrow the `Copy` ones.
pub fn topology<'env, Setup: Send + 'env>(
    setup: Setup,
    sketch: impl FnOnce(&Setup) -> Sketch,
    build_and_run: impl FnOnce(Setup, Launch<'env>) -> Result<Report> + Send + 'env,
) -> Topology<'env> {
    let gauges = Arc::new(Gauges::new(sketch(&setup)));
    let settings = Settings {
        clock: Clock::default(),
        parallelism: gauges.sketch.processes,
        max_pending: 4,
        retry: Retry::default(),
        stall_warning: Duration::from_secs(60),
        executor: Executor::current(),
        #[cfg(feature = "progress")]
        shows_progress: false,
    };
    Topology {
        build_and_run: Box::new(|launch| build_and_run(setup, launch)),
        launch: Launch { settings, control: Arc::default(), gauges, on_commit: None, started: None },
        on_failure: None,
    }
}

impl<'env> Topology<'env> {
    /// Sets the number of tasks of each stage that has no `parallelism_hint`: 1 to 1024, by default one
    /// for each process. In a cluster it counts the tasks of all processes, as hints do.
    pub fn parallelism(mut self, tasks: usize) -> Self {
        self.launch.settings.parallelism = tasks;
        self.launch.gauges.parallelism.store(tasks, Ordering::Relaxed);
        self
    }

    /// Sets how many batches may be under way, by default 4. Spouts wait while there are that many.
    /// Where files and slices are read in rounds of smaller blocks, it counts those.
    pub fn max_pending(mut self, batches: usize) -> Self {
        self.launch.settings.max_pending = batches;
        self
    }

    /// Sets how [`Transient`](crate::Transient) errors are retried.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.launch.settings.retry = retry;
        self
    }

    /// Goes by a clock that a test moves, in place of the system's. See [`ManualClock`] for an example.
    pub fn clock(mut self, clock: &ManualClock) -> Self {
        self.launch.settings.clock = Clock::manual(clock.clone());
        self
    }

    /// Sets how long a task may be at one batch before its stage is logged as stuck, by default a minute. The line
    /// goes to `tracing` if that feature is on and has a subscriber, and otherwise to standard error.
    pub fn stall_warning(mut self, after: Duration) -> Self {
        self.launch.settings.stall_warning = after;
        self
    }

    /// Shows a bar with the bytes that file spouts have read, their rate and the time left, if standard error is
    /// a terminal.
    #[cfg(feature = "progress")]
    pub fn progress_bar(mut self) -> Self {
        self.launch.settings.shows_progress = true;
        self
    }

    /// Calls `hook` for each batch, in order, once it is stored and state handles show it. Later commits wait
    /// for it.
    ///
    /// ```
    /// use trident::prelude::*;
    ///
    /// let mut batches = Vec::new();
    /// trident! {
    ///     spout numbers(n: u32) = FixedBatch::new(2, 0..4);
    ///     numbers.debug();
    /// }
    /// .on_commit(|commit| batches.push(commit.batch))
    /// .on_failure(|error| eprintln!("{error}"))
    /// .run()?;
    /// assert_eq!(batches, [1, 2]);
    /// # Ok::<(), trident::Error>(())
    /// ```
    pub fn on_commit(mut self, hook: impl FnMut(Commit) + Send + 'env) -> Self {
        self.launch.on_commit = Some(Box::new(hook));
        self
    }

    /// Calls `hook` with the error if the run fails, whether or not anybody waits for it.
    pub fn on_failure(mut self, hook: impl FnOnce(&Error) + Send + 'env) -> Self {
        self.on_failure = Some(Box::new(hook));
        self
    }

    /// A view of this topology's shape and metrics, for before, during and after the run.
    pub fn monitor(&self) -> Monitor {
        Monitor(self.launch.gauges.clone())
    }

    /// A Mermaid flowchart of the stages, their operations, the routing and the fields on each edge.
    pub fn to_mermaid(&self) -> String {
        self.monitor().outline().to_mermaid()
    }

    /// The same for Graphviz.
    pub fn to_dot(&self) -> String {
        self.monitor().outline().to_dot()
    }

    /// The same as text.
    pub fn explain(&self) -> String {
        self.monitor().outline().explain()
    }

    /// A token that ends this topology's input from elsewhere, before or during the run.
    pub fn stopper(&self) -> Stopper {
        Stopper(self.launch.control.clone())
    }

    /// Blocks until every spout has ended and everything is committed. The topology's threads end before it returns.
    ///
    /// # Errors
    ///
    /// The first error or panic of any operation, or a setting that is out of range. The batches before the
    /// failed one are committed.
    pub fn run(self) -> Result<Report> {
        // User code never runs on the caller's thread, which may belong to an async runtime.
        let topology = self.within_caller();
        std::thread::scope(|scope| {
            let thread = main_thread().spawn_scoped(scope, || topology.run_here()).map_err(Error::new)?;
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
        self.launch.control.reads_available.store(true, Ordering::Relaxed);
        self.run()
    }

    /// The topology may have been made outside the async runtime that starts it.
    fn within_caller(mut self) -> Self {
        self.launch.settings.executor = Executor::current().or(self.launch.settings.executor);
        self
    }

    fn run_here(self) -> Result<Report> {
        let Self { build_and_run, launch, on_failure } = self;
        launch.control.employ_this_thread();
        let (monitor, settings) = (&Monitor(launch.gauges.clone()), &launch.settings.clone());
        let result = check(settings, monitor).and_then(|()| {
            monitor.0.start();
            std::thread::scope(|scope| {
                let (running, ended) = crossbeam_channel::bounded(0);
                let watcher = Builder::new().name("trident-watch".into());
                let watcher = watcher
                    .spawn_scoped(scope, move || watch(monitor, settings, &ended))
                    .map_err(Error::new)?;
                // What is left to catch here is a panic in the `Drop` of something captured.
                let result = contain(|| Ok(build_and_run(launch)));
                monitor.0.ended.get_or_init(|| monitor.0.start().started.elapsed());
                drop(running);
                let _ = watcher.join();
                result.unwrap_or_else(|fault| Err(Error::new(fault.into_parts().1)))
            })
        });
        match &result {
            Ok(report) => trace!(info, "the topology has ended after {} rows", report.rows),
            Err(error) => {
                trace!(error, "{error}");
                // The hook's own panic must not take the place of the error.
                let _ = contain(|| Ok(on_failure.into_iter().for_each(|hook| hook(error))));
            }
        }
        result
    }
}

fn check(&Settings { parallelism, max_pending, .. }: &Settings, monitor: &Monitor) -> Result<()> {
    if !(1..=MAX_TASKS).contains(&parallelism) {
        return Err(Error::new(format!(
            "a stage runs on 1 to {MAX_TASKS} tasks, but `parallelism` is {parallelism}"
        )));
    }
    if max_pending == 0 {
        return Err(Error::new("`max_pending` is 0, so no batch could start; it must be 1 or more"));
    }
    monitor.0.sketch.check_hints()
}

impl Topology<'static> {
    /// Runs in the background. Returns once every bolt is prepared, every spout and sink is open, and a
    /// checkpoint has been recovered.
    ///
    /// # Errors
    ///
    /// Whatever kept the topology from starting. Later errors come from [`Handle::wait`].
    pub fn spawn(self) -> Result<Handle> {
        let (stopper, monitor, mut topology) = (self.stopper(), self.monitor(), self.within_caller());
        let ((started, has_started), (end, ended)) = (crossbeam_channel::bounded(1), promise());
        topology.launch.started = Some(started);
        let thread = main_thread().spawn(|| {
            let _end = end;
            topology.run_here()
        });
        let handle = Handle::new(thread.map_err(Error::new)?, ended, stopper, monitor);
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
        f.debug_struct("Topology").field("settings", &self.launch.settings).finish_non_exhaustive()
    }
}
