//! The head of the stage after an `async` closure. Rows stay in their task, which keeps several of their futures
//! going at once, and emits them in order when all are done.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use crossbeam_channel::Sender;
use futures_timer::Delay;

use crate::driver::graph::Place;
use crate::driver::part::{Part, Step, TaskPart};
use crate::error::BoxError;
use crate::exchange::{Inlet, Mailbox, Route};
use crate::fault::{Fault, Flow};
use crate::field::{Chunk, Kind};

/// After this long without progress, the task looks whether there can be any.
const STALL: Duration = Duration::from_secs(1);

/// A slot whose futures are ready at once lets the others in after at most this many.
const ROWS_PER_TURN: usize = 32;

#[derive(Clone)]
pub struct Await<R: Kind> {
    mailbox: Arc<Mailbox<Chunk<R>>>,
    concurrency: usize,
    /// Whether the first error ends the batch, so that later rows need not be waited for.
    stops_at_error: bool,
}

/// Wakes the future in one slot.
struct Ring(usize, Sender<usize>);

impl Wake for Ring {
    fn wake(self: Arc<Self>) {
        let _ = self.1.send(self.0);
    }
}

impl<R: Kind> Await<R> {
    pub fn new(place: Place, _: R, concurrency: usize, stops_at_error: bool) -> Self {
        Self { mailbox: Mailbox::new(place, Route::Forward), concurrency, stops_at_error }
    }

    pub fn inlet(&self, input: usize) -> Inlet<Chunk<R>> {
        Inlet::new(&self.mailbox, input)
    }

    /// Emits each row with what `call` gave for it.
    pub fn run<T>(
        &mut self,
        step: &Step<'_>,
        call: impl AsyncFn(R::View<'_>) -> Result<T, BoxError>,
        mut emit: impl FnMut(R::View<'_>, Result<T, BoxError>, &[u8]) -> Flow,
    ) -> Flow {
        self.mailbox.take_each(step, |rows| {
            let (rows, call, op) = (&*rows, &call, self.mailbox.place.op);
            let results = self.drive(step, rows.len(), |row| async move {
                let mut retries = 0;
                loop {
                    match call(rows.get(row)).await {
                        Ok(value) => return Ok(value),
                        Err(error) => Delay::new(step.run.pause(Some(op), &mut retries, error)?).await,
                    }
                }
            })?;
            results
                .into_iter()
                .map_while(|it| it)
                .zip(rows.rows())
                .try_for_each(|(it, row)| emit(row, it, rows.text()))
        })
    }

    /// The results of `start(0)`, `start(1)`, …, up to the first error if that ends the batch.
    fn drive<T, F: Future<Output = Result<T, BoxError>>>(
        &self,
        step: &Step<'_>,
        mut wanted: usize,
        start: impl Fn(usize) -> F,
    ) -> Flow<Vec<Option<F::Output>>> {
        let executor = step.run.executor.as_ref();
        let _entered = executor.map(|executor| executor.enter());
        let mut results: Vec<_> = (0..wanted).map(|_| None).collect();
        let (ring, rung) = crossbeam_channel::unbounded();
        let wakers =
            (0..self.concurrency.min(wanted)).map(|slot| Waker::from(Arc::new(Ring(slot, ring.clone()))));
        let wakers: Vec<_> = wakers.inspect(Waker::wake_by_ref).collect();
        let mut slots: Vec<Option<(usize, Pin<Box<F>>)>> = wakers.iter().map(|_| None).collect();
        let (mut started, mut done, mut freed) = (0, 0, None);
        while done < wanted {
            // A slot that has just been freed goes on at once, so futures that are ready cost no wake-up.
            let Some(slot) = freed.take().or_else(|| rung.recv_timeout(STALL).ok()) else {
                if executor.is_some_and(|executor| executor.is_blocked()) {
                    return Err(Fault::new(
                        "the async runtime that it needs is blocked or gone; there, use `spawn()` and `handle.await` in place of `run()` or `wait()`",
                    ));
                }
                continue;
            };
            if slots[slot].is_none() && started < wanted {
                slots[slot] = Some((started, Box::pin(start(started))));
                started += 1;
            }
            let Some((row, future)) = &mut slots[slot] else { continue };
            if let Poll::Ready(result) = future.as_mut().poll(&mut Context::from_waker(&wakers[slot])) {
                if self.stops_at_error && result.is_err() {
                    wanted = wanted.min(*row + 1);
                }
                results[*row] = Some(result);
                slots[slot] = None;
                match started % ROWS_PER_TURN {
                    0 => wakers[slot].wake_by_ref(),
                    _ => freed = Some(slot),
                }
                done += results[done..].iter().take_while(|result| result.is_some()).count();
            }
        }
        Ok(results)
    }
}

impl<R: Kind> Part for Await<R> {
    type Task = Self;

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self> {
        if self.concurrency == 0 {
            Err(Fault::new("its `concurrency` is 0; it must be 1 or more"))
        } else {
            Ok(self.clone())
        }
    }
}

impl<R: Kind> TaskPart for Await<R> {}
