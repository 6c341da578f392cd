//! What a cluster needs from the network. `trident-cluster` implements it on timely dataflow.

use crate::error::BoxError;

/// The processes of a cluster, before they are connected: what the `cluster` statement takes.
pub trait Transport: Send {
    /// This process's index.
    fn process(&self) -> usize;

    /// How many there are. With one, the topology runs locally and `connect` is not called.
    fn processes(&self) -> usize;

    /// Waits until all processes are connected. There are `lanes` lanes, one for each stage.
    ///
    /// # Errors
    ///
    /// If a process does not come in time, or comes with another `topology`, or once `is_cancelled`.
    fn connect(
        self: Box<Self>,
        topology: &str,
        lanes: usize,
        listener: Box<dyn Listener>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<Box<dyn Link>, BoxError>;
}

/// One process's connections. No method blocks or fails: a loss is reported to the [`Listener`].
///
/// Dropping it sends what has been given to it, within a bounded time, and ends its threads. The other processes
/// take that neither for a loss nor for having finished any batch.
pub trait Link: Send + Sync {
    /// Sends a message to another process. Those from one process to another keep their order.
    fn tell(&self, to: usize, message: Vec<u8>);

    /// Sends another process a chunk of a batch that this process has not finished on that lane.
    fn send(&self, lane: usize, batch: u64, to: usize, chunk: Vec<u8>);

    /// This process will send nothing more on this lane for the batches up to `batch`.
    fn finish(&self, lane: usize, batch: u64);
}

/// Hears what comes in. It is called from one thread at a time, and does not block.
pub trait Listener: Send {
    /// See [`Link::tell`].
    fn told(&mut self, from: usize, message: Vec<u8>);

    /// See [`Link::send`].
    fn received(&mut self, lane: usize, batch: u64, from: usize, chunk: Vec<u8>);

    /// Every process has finished the batches up to `batch` on this lane, and all their chunks have been received.
    fn finished(&mut self, lane: usize, batch: u64);

    /// A process has died, fallen silent or become unreachable. `reason` names it.
    fn lost(&mut self, reason: String);
}
