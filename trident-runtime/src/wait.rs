//! Waiting, by the application's threads or by its async tasks. Each call that may wait is written once, as an
//! `async fn` that is told [`How`].

use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use event_listener::{Event, EventListener, Listener};
use futures_timer::Delay;

use crate::sync::lock;

#[derive(Clone, Copy)]
pub(crate) enum How {
    Blocking,
    Async,
}

pub(crate) enum Attempt<T> {
    Done(T),
    /// Try again after the next change, or at this time.
    Wait(Option<Instant>),
}

/// The result of a future that waits only by [`How::Blocking`], and so is ready at its first poll.
#[inline]
pub(crate) fn blocking<T>(call: impl Future<Output = T>) -> T {
    match pin!(call).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a blocking call does not yield"),
    }
}

/// Repeats `attempt` until it is done. Whatever could change its outcome notifies `changed`.
#[inline]
pub(crate) async fn until<T>(how: How, changed: &Event, mut attempt: impl FnMut() -> Attempt<T>) -> T {
    let mut listener: Option<EventListener> = None;
    loop {
        let deadline = match attempt() {
            Attempt::Done(result) => return result,
            Attempt::Wait(deadline) => deadline,
        };
        match (listener.take(), how, deadline) {
            // One more attempt follows, so that a change just before the listening is not missed.
            (None, ..) => listener = Some(changed.listen()),
            (Some(change), How::Blocking, None) => change.wait(),
            (Some(change), How::Blocking, Some(deadline)) => change.wait_deadline(deadline).unwrap_or(()),
            (Some(change), How::Async, None) => change.await,
            (Some(mut change), How::Async, Some(deadline)) => {
                let mut timer = Delay::new(deadline.saturating_duration_since(Instant::now()));
                std::future::poll_fn(|context| match Pin::new(&mut change).poll(context) {
                    Poll::Pending => Pin::new(&mut timer).poll(context),
                    ready => ready,
                })
                .await;
            }
        }
    }
}

/// `None` until it is settled.
struct Slot<T>(Mutex<Option<Option<T>>>, Event);

/// Gives one value to one [`Pending`]. Dropping it gives nothing.
pub(crate) struct Promise<T>(Arc<Slot<T>>);

pub(crate) struct Pending<T>(Arc<Slot<T>>, Option<EventListener>);

pub(crate) fn promise<T>() -> (Promise<T>, Pending<T>) {
    let slot = Arc::new(Slot(Mutex::new(None), Event::new()));
    (Promise(slot.clone()), Pending(slot, None))
}

impl<T> Promise<T> {
    pub fn keep(self, value: T) {
        *lock(&self.0.0) = Some(Some(value));
    }

    pub fn is_awaited(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

impl<T> Drop for Promise<T> {
    fn drop(&mut self) {
        lock(&self.0.0).get_or_insert(None);
        self.0.1.notify(usize::MAX);
    }
}

pub(crate) enum Missed {
    Dropped,
    TimedOut,
}

impl<T> Pending<T> {
    pub async fn get(self, how: How, deadline: Option<Instant>) -> Result<T, Missed> {
        until(how, &self.0.1, || match lock(&self.0.0).take() {
            Some(value) => Attempt::Done(value.ok_or(Missed::Dropped)),
            None if deadline.is_some_and(|at| at <= Instant::now()) => Attempt::Done(Err(Missed::TimedOut)),
            None => Attempt::Wait(deadline),
        })
        .await
    }

    pub fn poll_settled(&mut self, context: &mut Context<'_>) -> Poll<()> {
        poll_until(&self.0.1, &mut self.1, context, || lock(&self.0.0).as_ref().map(drop))
    }
}

/// [`until`], for a type that implements `poll` itself and keeps the `listener`.
pub(crate) fn poll_until<T>(
    changed: &Event,
    listener: &mut Option<EventListener>,
    context: &mut Context<'_>,
    mut attempt: impl FnMut() -> Option<T>,
) -> Poll<T> {
    loop {
        if let Some(result) = attempt() {
            return Poll::Ready(result);
        }
        *listener = match listener {
            None => Some(changed.listen()),
            Some(change) => {
                ready!(Pin::new(change).poll(context));
                None
            }
        };
    }
}
