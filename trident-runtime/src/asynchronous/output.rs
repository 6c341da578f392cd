//! A `Stream` as a topology's output.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Instant;

use event_listener::{Event, EventListener};
use futures_core::Stream;

use crate::error::BoxError;
use crate::sink::{ABANDONED, PATIENCE, Sink, SinkContext};
use crate::sync::lock;
use crate::wait::{Attempt, How, blocking, poll_until, until};

/// The sink waits while this many rows have not been taken.
const CAPACITY: usize = 1 << 15;

struct Shared<Row> {
    rows: Mutex<Waiting<Row>>,
    changed: Event,
}

struct Waiting<Row> {
    rows: Vec<Row>,
    /// Whether either end has been dropped.
    is_closed: bool,
}

/// Closes the channel when it is dropped.
struct End<Row>(Arc<Shared<Row>>);

impl<Row> Drop for End<Row> {
    fn drop(&mut self) {
        lock(&self.0.rows).is_closed = true;
        self.0.changed.notify(usize::MAX);
    }
}

/// The sink of [`stream_sink`].
pub struct StreamSink<Row>(End<Row>);

/// The stream of [`stream_sink`].
pub struct RowStream<Row> {
    end: End<Row>,
    taken: std::vec::IntoIter<Row>,
    listener: Option<EventListener>,
}

/// A sink, and a `Stream` of the rows that it gets. The stream ends with the topology, whose handle says how that
/// went. A stream that is not read holds the topology back, and dropping it early is an error.
///
/// ```
/// use futures::StreamExt;
/// use trident::prelude::*;
///
/// # futures::executor::block_on(async {
/// let (sink, squares) = stream_sink();
/// let handle = trident! {
///     spout numbers(n: u32) = iter(1..=3);
///     numbers.map(square = |n| n * n).sink(sink);
/// }
/// .spawn()?;
/// assert_eq!(squares.collect::<Vec<_>>().await, [1, 4, 9]);
/// handle.await?;
/// # Ok::<(), trident::Error>(())
/// # }).unwrap();
/// ```
pub fn stream_sink<Row>() -> (StreamSink<Row>, RowStream<Row>) {
    let rows = Mutex::new(Waiting { rows: Vec::new(), is_closed: false });
    let shared = Arc::new(Shared { rows, changed: Event::new() });
    (
        StreamSink(End(shared.clone())),
        RowStream { end: End(shared), taken: Vec::new().into_iter(), listener: None },
    )
}

#[diagnostic::do_not_recommend]
impl<Row: Send> Sink<Row> for StreamSink<Row> {
    fn write(&mut self, rows: &mut Vec<Row>, context: &SinkContext<'_>) -> Result<(), BoxError> {
        let (shared, mut abandoned_at) = (&*self.0.0, None);
        blocking(until(How::Blocking, &shared.changed, || match &mut *lock(&shared.rows) {
            Waiting { is_closed: true, .. } => Attempt::Done(Err("the stream of its rows was dropped")),
            waiting if waiting.rows.len() < CAPACITY => Attempt::Done(Ok(waiting.rows.append(rows))),
            _ if context.is_abandoned()
                && abandoned_at.get_or_insert_with(Instant::now).elapsed() >= PATIENCE =>
            {
                Attempt::Done(Err(ABANDONED))
            }
            _ => Attempt::Wait(Some(Instant::now() + PATIENCE)),
        }))?;
        shared.changed.notify(usize::MAX);
        Ok(())
    }
}

impl<Row> Unpin for RowStream<Row> {}

impl<Row> Stream for RowStream<Row> {
    type Item = Row;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Row>> {
        let Self { end: End(shared), taken, listener } = self.get_mut();
        if taken.len() == 0 {
            let more = poll_until(&shared.changed, listener, context, || {
                let waiting = &mut *lock(&shared.rows);
                (waiting.is_closed || !waiting.rows.is_empty()).then(|| std::mem::take(&mut waiting.rows))
            });
            *taken = std::task::ready!(more).into_iter();
            shared.changed.notify(usize::MAX);
        }
        Poll::Ready(taken.next())
    }
}

impl<Row> fmt::Debug for StreamSink<Row> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamSink").finish_non_exhaustive()
    }
}

impl<Row> fmt::Debug for RowStream<Row> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowStream").finish_non_exhaustive()
    }
}
