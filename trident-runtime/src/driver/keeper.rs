//! How time reaches the driver. A *keeper* follows the batches, and says when one is due without any input.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use super::rounds::Round;
#[cfg(feature = "checkpoint")]
use crate::checkpoint::ledger::Ledger;
use crate::sync::lock;
use crate::time::Nanos;

/// Whether a spout partition has anything to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Silence {
    /// It has, or may have.
    No,
    CaughtUp,
    /// `run_available` has read all that it has now.
    UntilNextRun,
    Ended,
}

/// Called under the schedule's lock. `silences` has an item for each reader.
pub(crate) trait Keeper: Send + Sync {
    fn start(&self, _now: Nanos, _stage_of_reader: &[usize]) {}

    /// Called after `start` under a checkpoint. `names` gives a reader's spout, and a name for its partition that
    /// it has not given before.
    #[cfg(feature = "checkpoint")]
    fn resume(&self, _ledger: &Ledger, _names: &mut dyn FnMut(usize) -> (String, String)) {}

    #[cfg(feature = "cluster")]
    fn wishes(&self) -> &Wishes;

    /// The next round is cut.
    fn begin(&self, _round: Round, _now: Nanos, _silences: &[Silence]) {}

    /// Every spout's stage has finished the round with this number.
    fn settle(&self, _round: u64) {}

    /// Every stage has finished the oldest round.
    fn end(&self) {}

    /// When a batch will have something to do if no input comes. Asked only while no batch is under way.
    fn due(&self, now: Nanos, silences: &[Silence]) -> Option<Nanos>;

    /// Names each reader that shares its time with `reader`, and says whether that one is behind.
    fn rivals(
        &self,
        _reader: usize,
        _is_sparse: &dyn Fn(usize) -> bool,
        _rival: &mut dyn FnMut(usize, bool),
    ) {
    }
}

/// The times at which some tasks next have something to do. On the clock, they are a keeper as they are.
#[derive(Default)]
pub(crate) struct Wishes(Mutex<Vec<Wish>>);

/// One task's.
#[derive(Clone)]
pub(crate) struct Wish(Arc<AtomicI64>);

const NEVER: Nanos = Nanos::MAX;

impl Wishes {
    pub fn add(&self) -> Wish {
        let wish = Wish(Arc::new(AtomicI64::new(NEVER)));
        lock(&self.0).push(wish.clone());
        wish
    }

    pub fn earliest(&self) -> Option<Nanos> {
        lock(&self.0).iter().map(|wish| wish.0.load(Ordering::Relaxed)).min().filter(|&time| time != NEVER)
    }
}

impl Wish {
    /// The schedule's lock, taken when the job ends, orders this before any read.
    pub fn set(&self, time: Option<Nanos>) {
        self.0.store(time.unwrap_or(NEVER), Ordering::Relaxed);
    }
}

impl Keeper for Wishes {
    #[cfg(feature = "cluster")]
    fn wishes(&self) -> &Wishes {
        self
    }

    fn due(&self, _now: Nanos, _silences: &[Silence]) -> Option<Nanos> {
        self.earliest()
    }
}
