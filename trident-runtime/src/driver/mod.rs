//! Runs a graph of stages. Nothing here is generic over rows, so it is compiled once and not per pipeline.
//!
//! - [`layout`] and [`graph`]: what generated code builds.
//! - [`running`]: a graph from its start to its last `cleanup`; [`run`]: what its parts share meanwhile.
//! - [`part`]: what a task is made of.
//! - [`schedule`]: which task may run which batch; a state machine without threads.
//! - [`readers`]: its side that faces the spouts; [`lookups`]: which of those wait for others.
//! - [`keeper`] and [`timer`]: batches that time alone calls for.
//! - [`pool`]: how many workers are to run; [`lanes`]: how many jobs at once.
//! - [`threads`]: the workers and the readers that act on it; [`jobs`]: what they do with a job.
//! - [`recovery`]: where spouts and time go on under a checkpoint.
//! - [`storing`]: the end of a commit under a checkpoint.
//! - [`seat`]: which process of a cluster runs which task.
//! - [`rounds`]: how large batches are to be, and how they are taken a block at a time.
//! - [`control`]: the flags that stop a run.

pub(crate) mod control;
pub(crate) mod graph;
pub(crate) mod jobs;
pub(crate) mod keeper;
mod lanes;
pub(crate) mod layout;
mod lookups;
pub(crate) mod part;
pub(crate) mod pool;
pub(crate) mod readers;
#[cfg(feature = "checkpoint")]
mod recovery;
pub(crate) mod rounds;
pub(crate) mod run;
mod running;
pub(crate) mod schedule;
pub(crate) mod seat;
#[cfg(feature = "checkpoint")]
pub(crate) mod storing;
pub(crate) mod threads;
mod timer;
