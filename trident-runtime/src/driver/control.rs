//! What every thread of a run shares: the requests that end it.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Wake;

use crossbeam_channel::{Receiver, Sender};

use crate::sync::lock;

/// Why a spout partition gives no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Finish {
    /// Its input has ended, or is to count as ended: what waits for the end fires.
    Drained,
    /// It has given what is there now, and a later run goes on.
    Available,
    /// The same, wherever it happened to be.
    Stopped,
}

/// The requests to end a run. It exists before the run does, so that a `Stopper` can.
#[derive(Debug, Default)]
pub(crate) struct Control {
    /// The first request counts.
    request: OnceLock<Finish>,
    /// Whether the run is a `run_available`.
    pub reads_available: AtomicBool,
    abandoned: AtomicBool,
    /// What its spouts read and its sinks write, by the names that they give.
    pub resources: Mutex<BTreeSet<String>>,
    alarms: Mutex<Vec<Alarm>>,
}

thread_local! {
    /// The address of the control of the run that this thread works for.
    static EMPLOYER: Cell<usize> = const { Cell::new(0) };
}

impl Control {
    pub fn stop(&self) {
        self.end_input(Finish::Stopped);
    }

    pub fn end_input(&self, request: Finish) {
        self.request.get_or_init(|| request);
        lock(&self.alarms).iter().for_each(Alarm::ring);
    }

    /// Ends the input, and gives up on receivers that have stopped reading: nobody waits for the result.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::SeqCst);
        self.stop();
    }

    pub fn request(&self) -> Option<&Finish> {
        self.request.get()
    }

    pub fn is_stopping(&self) -> bool {
        self.request.get().is_some()
    }

    /// Whether the application may hand over more rows.
    pub fn accepts_input(&self) -> bool {
        !self.is_stopping() && !self.reads_available.load(Ordering::Relaxed)
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::SeqCst)
    }

    /// An alarm that `stop` rings too, and the end to wait on.
    pub fn alarm(&self) -> (Alarm, Receiver<()>) {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        lock(&self.alarms).push(Alarm(sender.clone()));
        (Alarm(sender), receiver)
    }

    pub fn employ_this_thread(&self) {
        EMPLOYER.set(std::ptr::from_ref(self).addr());
    }

    /// Whether waiting for the run would be waiting for oneself.
    pub fn employs_this_thread(&self) -> bool {
        EMPLOYER.get() == std::ptr::from_ref(self).addr()
    }
}

/// Wakes a reader. It holds one ring, so a ring before the wait is not lost, and ringing never blocks.
#[derive(Clone, Debug)]
pub(crate) struct Alarm(Sender<()>);

impl Alarm {
    pub fn ring(&self) {
        // Full means that it has rung already; disconnected, that the reader has ended.
        let _ = self.0.try_send(());
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.ring();
    }
}
