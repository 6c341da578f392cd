//! A `Stream` as a spout.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_core::Stream;

use crate::error::BoxError;
use crate::spout::common::{needs_no_position, one_partition};
use crate::spout::source::{Budget, Manner, Read, Reading, Records, Source};

/// What [`stream`] returns.
#[must_use]
pub struct StreamSpout<S> {
    /// `None` once it has ended.
    items: Option<Pin<Box<S>>>,
}

/// A spout of a `Stream`'s items. The runtime cuts the batches, and a stop leaves the items that have not been
/// taken. Like a channel, it needs no position in a checkpoint.
///
/// ```
/// use trident::prelude::*;
///
/// let mut doubled = Vec::new();
/// trident! {
///     spout numbers(n: u32) = stream(futures::stream::iter(1..=3));
///     numbers.map(double = |n| n * 2).sink(&mut doubled);
/// }
/// .run()?;
/// assert_eq!(doubled, [2, 4, 6]);
/// # Ok::<(), trident::Error>(())
/// ```
pub fn stream<S: Stream>(items: S) -> StreamSpout<S> {
    StreamSpout { items: Some(Box::pin(items)) }
}

impl<S: Stream<Item: Send + Sync> + Send> Source for StreamSpout<S> {
    type Row = S::Item;
    type Block = Vec<S::Item>;

    needs_no_position!();

    fn manner(&self) -> Manner {
        Manner { live: true, backlog_pause: Duration::from_secs(1), ..Manner::default() }
    }

    fn read(&mut self, block: &mut Vec<S::Item>, reading: &Reading<'_, S::Item>) -> Result<Read, BoxError> {
        let _entered = reading.line.run.executor.as_ref().map(|executor| executor.enter());
        let (waker, mut cost) = (Waker::from(Arc::new(reading.line.alarm.clone())), 0);
        while let Some(items) = self.items.as_mut().filter(|_| cost < Budget::<S::Item>::BYTES) {
            match items.as_mut().poll_next(&mut Context::from_waker(&waker)) {
                Poll::Ready(Some(row)) => {
                    cost += reading.budget.cost(&row);
                    block.push(row);
                }
                Poll::Pending if !block.is_empty() => break,
                Poll::Pending if !reading.reads_available() => {
                    reading.sleep(Duration::MAX);
                    return Ok(Read::Idle);
                }
                _ => self.items = None,
            }
        }
        Ok(if block.is_empty() { Read::End } else { Read::Block })
    }
}

one_partition!([S: Stream<Item: Send + Sync> + Send] StreamSpout<S> => StreamSpout<S>, Records, |spout| spout);

impl<S> fmt::Debug for StreamSpout<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamSpout").finish_non_exhaustive()
    }
}
