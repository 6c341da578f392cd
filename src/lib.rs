//! Storm Trident's stream processing as a library.
//!
//! Start at [`trident!`], which makes a [`Topology`] from a pipeline. The [`prelude`] has the names that pipelines
//! use, and the `docs` folder of the repository has the manual.
//!
//! | Feature | Adds |
//! | --- | --- |
//! | `csv`, `json` | `Csv` and `JsonLines`, as spouts and sinks. |
//! | `gzip`, `encoding` | Compressed files, and files that are not UTF-8. |
//! | `sqlite`, `postgres` | Checkpoint stores, and tables to write and to query. |
//! | `checkpoint` | The `checkpoint` statement alone, for a store of your own. |
//! | `kafka` | Topics as spouts and sinks. |
//! | `cluster` | The `cluster` statement. |
//! | `web` | A dashboard, and DRPC over HTTP. |
//! | `tokio` | `async` closures and streams can use the caller's tokio runtime. |
//! | `metrics`, `tracing`, `progress` | Export through those facades, and a progress bar. |
//! | `jiff`, `chrono` | That crate's types as the time of `event_time`. |

#[cfg(feature = "cluster")]
pub use trident_cluster::*;
pub use trident_io::*;
pub use trident_runtime::{
    Aggregator, Batches, Bolt, BoxError, Collect, Combiner, Context, Count, CountDistinct, Drpc, Emitter,
    Error, Feeder, First, FixedBatch, Handle, Inbox, Iter, Key, Last, Lateness, ManualClock, Max, Mean,
    Metrics, Millis, Min, Monitor, Next, Operation, Packed, Partitions, PerTask, Records, Reducer, Report,
    Result, Resume, Retry, RowStream, Rows, Sink, SinkCheckpoint, SinkContext, Spout, SpoutOf, State,
    Stopper, StreamSink, StreamSpout, Sum, Table, Time, Topology, Transient, Words, checkpoint, iter,
    observe, partitions, per_task, source, stream, stream_sink, words,
};
#[cfg(feature = "web")]
pub use trident_web as web;

/// Every name that pipelines use, except [`Result`] and [`Error`], which would hide your own.
pub mod prelude {
    pub use crate::checkpoint::Store;
    pub use crate::{
        Aggregator, Batches, Bolt, BoxError, Collect, Combiner, Context, Count, CountDistinct, Drpc, Emitter,
        Feeder, First, FixedBatch, Handle, Inbox, Last, Lateness, ManualClock, Max, Mean, Millis, Min, Next,
        Records, Reducer, Report, Resume, Retry, Rows, Sink, SinkContext, Spout, SpoutOf, State, Stopper,
        Sum, Table, Topology, Transient, iter, partitions, per_task, stream, stream_sink, trident, words,
    };
    #[cfg(feature = "cluster")]
    pub use trident_cluster::*;
    pub use trident_io::*;
}

/// Makes a [`Topology`] from a pipeline, and checks its field names while it compiles.
///
/// The topology borrows what its closures mention; `trident!(move { … })` owns it instead. Every other argument
/// is ordinary Rust, evaluated once, in order, where the macro stands. `docs/language.md` is the reference.
///
/// ```
/// use trident::prelude::*;
///
/// let counts = State::new("counts");
/// trident! {
///     spout lines(sentence: String) = iter(["the cat", "the end"]);
///
///     lines
///         .each(word = |sentence| sentence.split_whitespace())
///         .parallelism_hint(2)
///         .group_by(word)
///         .persistent_aggregate(&counts, count = Count());
/// }
/// .run()?;
/// assert_eq!(counts.get("the"), Some(2));
/// # Ok::<(), trident::Error>(())
/// ```
#[macro_export]
macro_rules! trident {
    // `$crate` is passed on, so that the dependency may be renamed.
    ($($pipeline:tt)*) => {
        $crate::__private::pipeline!($crate $($pipeline)*)
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(feature = "checkpoint")]
macro_rules! __require_checkpoint_feature {
    () => {};
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(feature = "checkpoint"))]
macro_rules! __require_checkpoint_feature {
    () => {
        compile_error!("`checkpoint` needs a feature of `trident-dsl`: `sqlite`, `postgres`, or `checkpoint` for a store of your own");
    };
}

#[doc(hidden)]
#[macro_export]
#[cfg(feature = "cluster")]
macro_rules! __require_cluster_feature {
    () => {};
}

#[doc(hidden)]
#[macro_export]
#[cfg(not(feature = "cluster"))]
macro_rules! __require_cluster_feature {
    () => {
        compile_error!("`cluster` needs the feature `cluster` of `trident-dsl`");
    };
}

#[doc(hidden)]
pub mod __private {
    pub use crate::__require_checkpoint_feature as require_checkpoint_feature;
    pub use crate::__require_cluster_feature as require_cluster_feature;
    pub use trident_macros::pipeline;
    pub use trident_runtime::__private::*;
}

/// Runs the manual's code blocks as tests.
#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($(#[$needs:meta])* $page:ident $path:literal)*) => {$(
            $(#[$needs])*
            #[doc = include_str!($path)]
            struct $page;
        )*};
    }
    pages! {
        Readme "../README.md"
        Tutorial "../docs/tutorial.md"
        Language "../docs/language.md"
        Time "../docs/time.md"
        Checkpoints "../docs/checkpoints.md"
        Storm "../docs/storm.md"
        Files "../docs/files.md"
        Async "../docs/async.md"
        Operating "../docs/operating.md"
        #[cfg(feature = "kafka")]
        Kafka "../docs/kafka.md"
        #[cfg(feature = "postgres")]
        Sql "../docs/sql.md"
    }
}
