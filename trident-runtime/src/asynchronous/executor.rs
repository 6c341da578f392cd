//! The async runtime of the topology's caller, as far as futures need it to be around.

#[cfg(feature = "tokio")]
pub(crate) use with_tokio::Executor;

/// Other runtimes' futures can be polled from any thread as they are.
#[cfg(not(feature = "tokio"))]
#[derive(Clone, Debug)]
pub(crate) struct Executor;

#[cfg(not(feature = "tokio"))]
impl Executor {
    pub fn current() -> Option<Self> {
        None
    }

    pub fn enter(&self) -> impl Sized {}

    pub fn is_blocked(&self) -> bool {
        false
    }
}

#[cfg(feature = "tokio")]
mod with_tokio {
    use std::time::Duration;

    /// How long a runtime may take to run a task that does nothing.
    const PATIENCE: Duration = Duration::from_secs(10);

    #[derive(Clone, Debug)]
    pub(crate) struct Executor(tokio::runtime::Handle);

    impl Executor {
        pub fn current() -> Option<Self> {
            tokio::runtime::Handle::try_current().ok().map(Self)
        }

        /// Until the result is dropped, this thread can use the runtime's timers and sockets.
        pub fn enter(&self) -> impl Sized {
            self.0.enter()
        }

        /// Whether nobody drives it, as when its only thread waits for the topology.
        pub fn is_blocked(&self) -> bool {
            let (runs, has_run) = crossbeam_channel::bounded(1);
            self.0.spawn(async move { runs.send(()) });
            has_run.recv_timeout(PATIENCE).is_err()
        }
    }
}
