//! What every thread of a run shares: the flags that end it, and its retry policy.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crossbeam_channel::{Receiver, Sender};

use super::batch_scale::BatchScale;
use crate::checkpoint::ledger::Ledger;
use crate::error::{BoxError, Retryable};
use crate::retry::Retry;
use crate::sync::lock;
use crate::topology::Settings;

/// Why a spout partition gives no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// One run's control, policy and counters.
pub(crate) struct Run {
    pub control: Arc<Control>,
    pub retry: Retry,
    pub batch_scale: BatchScale,
    pub retries: AtomicU64,
    pub rows: AtomicU64,
    pub late: AtomicU64,
    pub ledger: Option<Ledger>,
}

impl Run {
    pub fn new(control: Arc<Control>, settings: &Settings) -> Self {
        let (batch_scale, retry) = (BatchScale::new(settings.max_pending), settings.retry);
        let (retries, rows, late) = Default::default();
        Self { control, retry, batch_scale, retries, rows, late, ledger: None }
    }

    /// What it means if a spout partition ends now. Without a checkpoint there is no later run to wait for.
    pub fn finish(&self) -> Finish {
        match self.control.request.get() {
            _ if self.ledger.is_none() => Finish::Drained,
            Some(&request) => request,
            None if self.control.reads_available.load(Ordering::Relaxed) => Finish::Available,
            None => Finish::Drained,
        }
    }

    /// Pauses if `error` is transient and may be retried; otherwise returns the error to report.
    #[cold]
    fn back_off(&self, retries: &mut u32, error: BoxError) -> Result<(), BoxError> {
        let Retryable(reason) = *error.downcast::<Retryable>()?;
        std::thread::sleep(self.retry.pause(*retries).ok_or(reason)?);
        *retries += 1;
        self.retries.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// Calls `call` until it succeeds or fails for good.
    #[inline]
    pub fn retrying<T>(&self, mut call: impl FnMut() -> Result<T, BoxError>) -> Result<T, BoxError> {
        let mut retries = 0;
        loop {
            match call() {
                Ok(value) => return Ok(value),
                Err(error) => self.back_off(&mut retries, error)?,
            }
        }
    }
}
