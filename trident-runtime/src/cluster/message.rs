//! What processes say to each other. They run the same build, so none of this is versioned.

use serde::{Deserialize, Serialize};

use super::settings::Setting;
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::checkpoint::ledger::SinkState;
use crate::checkpoint::values::Storable;
use crate::driver::control::Finish;
use crate::driver::schedule::{Cut, Failure, Position};
use crate::error::Panic;
use crate::fault::{Fault, OpId};
use crate::time::Nanos;

/// Who in a process is to get a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Desk {
    /// The thread that builds the graph.
    Start,
    /// The thread that keeps the schedule up to date.
    Batches,
    Commits,
    Reader(usize),
    /// Whoever asked the question with this number.
    Answer(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// The sender has failed, or has closed its tasks. The first that comes ends every wait in the process.
    End(Result<Totals, Report>),
    Stop(Finish),
    Done,
    Bytes(Option<Bytes>),

    /// Asks the leader for `Welcome`.
    Hello,
    Welcome {
        now: Nanos,
        manifest: Option<Bytes>,
    },
    /// Asks for `Bytes`.
    Segment {
        log: u64,
        index: u64,
    },
    /// Asks for the `Name` of the leader's sink.
    SinkName(OpId),
    Name(Option<String>),
    /// A follower has nothing against the start. `Done` comes once the checkpoint is taken over.
    Ready {
        partitions: Vec<String>,
        settings: Vec<Setting>,
        sinks: Vec<SinkState>,
    },

    Cut {
        cut: Cut,
        snapshots: Vec<String>,
    },
    /// The transport's word, which takes its turn among the messages.
    Finished {
        stage: usize,
        batch: u64,
    },
    Failed(Position, Report),
    /// Every process's handles show this many more batches.
    Shown(usize),
    /// Asks for `Bytes`: the values of these keys, or else all entries.
    Query {
        op: OpId,
        keys: Option<Bytes>,
    },

    /// Asks a follower for `Progress`, once its spouts and sinks are open.
    Open,
    Progress(Progress, Vec<SinkState>),
    /// The batches up to this are stored. Asks for `Delivered`.
    Commit(u64),
    Delivered(Vec<SinkState>),

    /// Each asks a spout partition for `Supplied` or `Done`, or gets `Refused`.
    Read,
    Ack,
    Close,
    /// Ends a partition's wait for input.
    Ring(usize),
    Supplied(Supplied),
    Refused(Report),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Supplied {
    Block,
    Idle,
    End(Finish),
}

/// What the leader has to know of a follower after a batch, or before the first.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// For each keeper.
    pub wishes: Vec<Option<Nanos>>,
    /// Spout, partition and position.
    pub positions: Vec<(String, String, String)>,
    /// A log, a task, how many entries that holds, and what it has added to the log.
    pub logs: Vec<(String, usize, u64, Option<Bytes>)>,
}

/// One process's part of a run's report.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Totals {
    pub rows: u64,
    pub late: u64,
}

/// A failure, as other processes hear of it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Report {
    pub op: Option<OpId>,
    pub batch: Option<u64>,
    pub reason: String,
    pub is_panic: bool,
}

/// A reason with the process that it comes from, unless it has been passed on and has that already.
pub(super) fn in_process(reason: impl ToString, process: usize) -> String {
    let reason = reason.to_string();
    if reason.contains(" (in process ") { reason } else { format!("{reason} (in process {process})") }
}

impl Report {
    pub fn of(fault: &Fault, batch: Option<u64>, process: usize) -> Self {
        let reason = in_process(fault.reason(), process);
        Self { op: fault.op(), batch, reason, is_panic: fault.reason().is::<Panic>() }
    }

    pub fn failure(self) -> Failure {
        let fault = if self.is_panic { Fault::new(Panic(self.reason)) } else { Fault::new(self.reason) };
        Failure { fault: self.op.into_iter().fold(fault, Fault::within), batch: self.batch }
    }
}

/// Serde would write a `Vec<u8>` number by number.
#[derive(Serialize, Deserialize)]
pub(super) struct Bytes(#[serde(with = "serde_bytes")] pub Vec<u8>);

pub(super) fn encode(value: &impl Storable) -> Vec<u8> {
    let mut out = Encoder::default();
    value.write(&mut out).expect("messages are plain data");
    out.0
}

pub(super) fn decode<T: Storable>(input: &mut Decoder<'_>) -> T {
    T::read(input).expect("every process runs this build")
}

#[cold]
pub(super) fn unexpected() -> Fault {
    Fault::new("another process has sent an unexpected message")
}
