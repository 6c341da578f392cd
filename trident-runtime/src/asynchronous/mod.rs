//! Async code inside a topology: `async` closures, and streams as spouts and as outputs.
//!
//! Futures are polled on the topology's own threads, which lets them borrow rows and captures like any closure.
//! With the feature `tokio`, that happens inside the runtime of whoever made the topology.

mod awaiting;
mod executor;
mod output;
mod spout;

pub use awaiting::Await;
pub(crate) use executor::Executor;
pub use output::{RowStream, StreamSink, stream_sink};
pub use spout::{StreamSpout, stream};
