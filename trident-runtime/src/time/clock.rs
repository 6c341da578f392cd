//! The clock that a topology goes by: the system's, or one that a test moves.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crossbeam_channel::Sender;

use super::{Nanos, Time, nanos};
use crate::driver::control::{Alarm, Control};
use crate::sync::lock;

/// A clock that moves only when it is told to, for testing `clock_time`, `ttl` and idle partitions.
///
/// ```
/// use std::time::{Duration, UNIX_EPOCH};
/// use trident::prelude::*;
///
/// let (clock, feeder) = (ManualClock::new(UNIX_EPOCH), Feeder::new());
/// let (sender, counts) = std::sync::mpsc::channel();
/// let _running = trident! {
///     spout hits(page: String) = &feeder;
///     hits.clock_time().tumbling_window(Duration::from_secs(60)).aggregate(n = Count()).project(n).sink(sender);
/// }
/// .clock(&clock)
/// .spawn()?;
///
/// feeder.feed(["a", "b"])?;
/// assert!(counts.try_recv().is_err());
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(counts.try_recv(), Ok(2));
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ManualClock(Arc<Mutex<Hands>>);

#[derive(Debug)]
struct Hands {
    now: Nanos,
    listeners: Vec<Listener>,
}

/// A running topology. It drops each `Sender` that it is sent once it has caught up with the clock.
#[derive(Debug)]
pub(crate) struct Listener {
    pub moves: Sender<Sender<()>>,
    pub alarm: Alarm,
    pub control: Arc<Control>,
}

impl ManualClock {
    /// A clock that shows `start`.
    pub fn new(start: SystemTime) -> Self {
        Self(Arc::new(Mutex::new(Hands { now: start.to_nanos(), listeners: Vec::new() })))
    }

    /// The time that it shows.
    pub fn now(&self) -> SystemTime {
        SystemTime::from_nanos(lock(&self.0).now)
    }

    /// Moves the clock on, and blocks until what is due by then has been committed in every running topology
    /// that uses it. Called from a topology's own code, it does not wait for that topology.
    pub fn advance(&self, by: Duration) {
        let (waiting, caught_up) = crossbeam_channel::bounded(0);
        let mut hands = lock(&self.0);
        hands.now = hands.now.saturating_add(nanos(by));
        for Listener { moves, alarm, control } in &hands.listeners {
            if !control.employs_this_thread() {
                let _ = moves.send(waiting.clone());
            }
            alarm.ring();
        }
        drop((hands, waiting));
        let _ = caught_up.recv();
    }

    pub(crate) fn listen(&self, listener: Listener) {
        lock(&self.0).listeners.push(listener);
    }

    pub(crate) fn forget(&self, control: &Arc<Control>) {
        lock(&self.0).listeners.retain(|listener| !Arc::ptr_eq(&listener.control, control));
    }
}

/// A topology's clock. It never goes back, even if the system's does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock {
    pub manual: Option<ManualClock>,
    latest: Option<Nanos>,
}

impl Clock {
    pub fn manual(clock: ManualClock) -> Self {
        Self { manual: Some(clock), latest: None }
    }

    /// An earlier run has got this far.
    #[cfg(feature = "checkpoint")]
    pub fn resume(&mut self, latest: Nanos) {
        self.latest = Some(latest);
    }

    pub fn now(&mut self) -> Nanos {
        let now =
            self.manual.as_ref().map_or_else(|| SystemTime::now().to_nanos(), |clock| lock(&clock.0).now);
        *self.latest.insert(now.max(self.latest.unwrap_or(now)))
    }
}
