//! The runtime behind the `trident!` macro. Depend on `trident-dsl`, which re-exports all of it.
//!
//! From the bottom up: `memory`, `field` and `table` hold values; `aggregate` reduces them; `exchange` carries them
//! between stages; `spout`, `operator`, `state`, `time`, `window`, `join`, `query`, `asynchronous` and `sink` are the
//! parts that stages are made of; `driver` runs the stages, `checkpoint` stores what they keep, `cluster` spreads
//! them over processes, and `observe` shows them. Generated code reaches all this through `__private`, and has its
//! types checked by `checks`.

mod aggregate;
mod asynchronous;
pub mod checkpoint;
mod checks;
#[cfg(feature = "cluster")]
pub mod cluster;
mod context;
mod driver;
mod emitter;
mod error;
mod exchange;
mod fault;
mod field;
mod handle;
mod hash;
mod join;
mod memory;
pub mod observe;
mod operator;
mod query;
mod report;
mod retry;
mod sink;
mod spout;
mod state;
mod sync;
mod table;
mod time;
mod topology;
mod wait;
mod window;
mod words;

pub use aggregate::{
    Aggregator, Collect, Combiner, Count, CountDistinct, First, Last, Max, Mean, Min, Reducer, Sum,
};
pub use asynchronous::{RowStream, StreamSink, StreamSpout, stream, stream_sink};
pub use context::Context;
pub use emitter::Emitter;
pub use error::{BoxError, Error, Operation, Result, Transient};
pub use handle::{Handle, Stopper};
pub use observe::{Metrics, Monitor};
pub use operator::{Bolt, PerTask, per_task};
pub use query::{Drpc, Table};
pub use report::Report;
pub use retry::Retry;
pub use sink::{Packed, Resume, Sink, SinkCheckpoint, SinkContext};
pub use spout::source::{self, Batches, Records, SpoutOf};
pub use spout::{Feeder, FixedBatch, Inbox, Iter, Next, Partitions, Spout, iter, partitions};
pub use state::{Key, State};
pub use time::{Lateness, ManualClock, Millis, Time};
pub use topology::Topology;
pub use window::Rows;
pub use words::{Words, words};

/// What generated code names. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use std::convert::identity;
    pub use std::marker::PhantomData;
    pub use std::option::Option::{None, Some};
    pub use std::result::Result::{self, Err, Ok};
    pub use std::string::ToString;
    pub use std::sync::Arc;

    pub type Byte = u8;

    /// The type that an editor shows for the name of a stream.
    #[derive(Clone, Copy)]
    pub struct Stream;

    pub use crate::aggregate::{Best, Distinct, Sort, Take, fold};
    pub use crate::asynchronous::Await;
    #[cfg(feature = "checkpoint")]
    pub use crate::checkpoint::durable::Keeping;
    pub use crate::checks::*;
    #[cfg(feature = "cluster")]
    pub use crate::cluster::wired;
    pub use crate::driver::graph::{Graph, Place, stage_body};
    pub use crate::driver::layout::Layout;
    pub use crate::driver::schedule::Tie;
    pub use crate::error::BoxError;
    pub use crate::exchange::{Port, Repartition, Route, send, send_to};
    pub use crate::fault::{Blame, Fault};
    pub use crate::field::probe::Probe;
    pub use crate::field::{Certain, Uncertain};
    pub use crate::join::{Join, Pairing};
    pub use crate::observe::Edge;
    pub use crate::observe::outline::{Blueprint, PlannedNode, Sketch};
    pub use crate::operator::{Aggregate, Hosted, Persistent, Scan, Scope, execute, host};
    pub use crate::query::{Entries, Query};
    pub use crate::sink::{Delivery, collect};
    pub use crate::spout::intake::Intake;
    pub use crate::spout::source::Schema;
    pub use crate::time::{EventTime, Timeline, bounds};
    pub use crate::topology::topology;
    pub use crate::window::{Shape, Windowed, Windows};
}
