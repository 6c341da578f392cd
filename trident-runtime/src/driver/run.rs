//! What all parts of one running graph share: its policy, its counters and its checkpoint.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::control::{Control, Finish};
use super::rounds::BatchScale;
use super::seat::Seat;
use crate::asynchronous::Executor;
use crate::checkpoint::ledger::Ledger;
use crate::error::{BoxError, Error, Retryable};
use crate::fault::{Fault, OpId};
use crate::observe::gauges::{Gauges, Running, StageGauge};
use crate::observe::trace;
use crate::retry::Retry;
use crate::topology::Launch;

pub(crate) struct Run {
    pub control: Arc<Control>,
    pub gauges: Arc<Gauges>,
    /// The place of this graph's first stage among the topology's.
    pub first_stage: usize,
    pub retry: Retry,
    pub executor: Option<Executor>,
    pub batch_scale: Arc<BatchScale>,
    pub rows: AtomicU64,
    pub late: AtomicU64,
    pub ledger: Option<Ledger>,
    pub seat: Seat,
    #[cfg(feature = "cluster")]
    pub cluster: Option<Arc<crate::cluster::Membership>>,
}

impl Run {
    pub fn new(Launch { control, gauges, settings, .. }: &Launch<'_>, first_stage: usize) -> Self {
        Self {
            control: control.clone(),
            gauges: gauges.clone(),
            first_stage,
            retry: settings.retry,
            executor: settings.executor.clone(),
            batch_scale: Arc::new(BatchScale::new(settings.max_pending, 0)),
            rows: AtomicU64::new(0),
            late: AtomicU64::new(0),
            ledger: None,
            seat: Seat::ALONE,
            #[cfg(feature = "cluster")]
            cluster: None,
        }
    }

    /// Whether commits need a thread of their own, because they wait for a store or for other processes.
    pub fn commits_apart(&self) -> bool {
        self.ledger.is_some() || self.seat.processes > 1
    }

    pub fn running(&self) -> &Running {
        self.gauges.start()
    }

    pub fn stage_gauge(&self, stage: usize) -> &StageGauge {
        &self.running().stages[self.first_stage + stage]
    }

    /// What it means if a spout partition ends now. Without a checkpoint there is no later run to wait for.
    pub fn finish(&self) -> Finish {
        match self.control.request() {
            _ if self.ledger.is_none() => Finish::Drained,
            Some(&request) => request,
            None if self.control.reads_available.load(Ordering::Relaxed) => Finish::Available,
            None => Finish::Drained,
        }
    }

    /// Counts a failure, and gives it the form that users see.
    pub fn failure(&self, fault: Fault, batch: Option<u64>) -> Error {
        let op = fault.op();
        let error = self.gauges.sketch.error(fault, batch);
        self.gauges.note_failure(op, &error.reason());
        error
    }

    /// How long to wait before the next try, if `error` is transient and may be retried; otherwise the error to
    /// report.
    #[cold]
    pub fn pause(&self, op: Option<OpId>, retries: &mut u32, error: BoxError) -> Result<Duration, BoxError> {
        let Retryable(reason) = *error.downcast::<Retryable>()?;
        let Some(pause) = self.retry.pause(*retries) else { return Err(reason) };
        *retries += 1;
        self.gauges.retries.fetch_add(1, Ordering::Relaxed);
        self.gauges.note_failure(op, &format_args!("{reason} (trying again in {pause:?})"));
        trace!(warn, "trying again in {pause:?}: {reason}");
        Ok(pause)
    }

    /// Calls `call` until it succeeds or fails for good.
    #[inline]
    pub fn retrying<T>(&self, call: impl FnMut() -> Result<T, BoxError>) -> Result<T, BoxError> {
        self.retrying_in(None, call)
    }

    /// The same, with the retries counted for an operation.
    #[inline]
    pub fn retrying_in<T>(
        &self,
        op: impl Into<Option<OpId>> + Copy,
        mut call: impl FnMut() -> Result<T, BoxError>,
    ) -> Result<T, BoxError> {
        let mut retries = 0;
        loop {
            match call() {
                Ok(value) => return Ok(value),
                Err(error) => std::thread::sleep(self.pause(op.into(), &mut retries, error)?),
            }
        }
    }
}
