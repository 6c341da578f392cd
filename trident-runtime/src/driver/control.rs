//! What every thread of a run shares: the flags that end it, and its retry policy.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, Sender};

use super::batch_scale::BatchScale;
use crate::error::{BoxError, Retryable};
use crate::retry::Retry;
use crate::sync::lock;

/// The requests to end a run. It exists before the run does, so that a `Stopper` can.
#[derive(Debug, Default)]
pub(crate) struct Control {
    stopping: AtomicBool,
    abandoned: AtomicBool,
    alarms: Mutex<Vec<Alarm>>,
}

thread_local! {
    /// The address of the control of the run that this thread works for.
    static EMPLOYER: Cell<usize> = const { Cell::new(0) };
}

impl Control {
    /// Ends the input.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::SeqCst);
        lock(&self.alarms).iter().for_each(Alarm::ring);
    }

    /// Ends the input, and gives up on receivers that have stopped reading: nobody waits for the result.
    pub fn abandon(&self) {
        self.abandoned.store(true, Ordering::SeqCst);
        self.stop();
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::SeqCst)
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
}

impl Run {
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
