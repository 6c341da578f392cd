//! The trait for spouts of one's own, and its adapter to [`Source`].

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::common::one_partition;
use super::source::{BadRecord, Block, Budget, Emits, Manner, Pump, Read, Reading, Share, Source};
use crate::emitter::Emitter;
use crate::error::BoxError;

/// A source of rows of your own. It runs on a thread of its own; for several, use
/// [`partitions`](crate::partitions).
///
/// Any method may return [`Transient`](crate::Transient) to be called again; another error stops the topology.
///
/// ```
/// use trident::prelude::*;
///
/// struct Countdown(u32);
///
/// impl Spout for Countdown {
///     type Row = u32;
///     type Emits = Records;
///
///     fn next(&mut self, out: &mut Emitter<u32>) -> Result<Next, BoxError> {
///         out.emit(self.0);
///         self.0 -= 1;
///         Ok(if self.0 == 0 { Next::End } else { Next::More })
///     }
///
///     fn ack(&mut self, rows: &[u32]) -> Result<(), BoxError> {
///         println!("{rows:?} are committed");
///         Ok(())
///     }
/// }
///
/// let mut rows = Vec::new();
/// trident! {
///     spout countdown(n: u32) = Countdown(3);
///     countdown.sink(&mut rows);
/// }
/// .run()?;
/// assert_eq!(rows, [3, 2, 1]);
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Spout: Send {
    /// One row: a tuple, a struct, or a bare value for one field.
    type Row: Send + Sync;

    /// [`Batches`](crate::Batches): each call of `next` makes one batch. [`Records`](crate::Records): the
    /// runtime calls `next` until it has a batch, as core Storm does.
    type Emits: Emits;

    /// Called once under a checkpoint, before `open`, with what [`position`](Self::position) said after the last
    /// rows that were committed. A spout that relies on `ack` alone just returns `Ok`; after a crash it may then
    /// give the last rows again.
    ///
    /// # Errors
    ///
    /// If it cannot go on from there, which refuses the start. By default, always.
    fn resume(&mut self, _position: Option<&str>) -> Result<(), BoxError> {
        Err("it cannot resume after a crash; implement `Spout::resume` and `Spout::position` for it".into())
    }

    /// Where a later run is to go on, after the rows that have been emitted so far.
    fn position(&self) -> Option<String> {
        None
    }

    /// Called once, before any spout is read.
    fn open(&mut self) -> Result<(), BoxError> {
        Ok(())
    }

    /// Emits the next batch or record. It returns [`Next::Idle`] rather than wait for input: while it blocks,
    /// earlier records, acks and a stop wait too.
    fn next(&mut self, out: &mut Emitter<Self::Row>) -> Result<Next, BoxError>;

    /// Called with the rows of each batch, in order, once that batch is committed.
    fn ack(&mut self, _rows: &[Self::Row]) -> Result<(), BoxError> {
        Ok(())
    }

    /// Called once if `open` succeeded, after the last `ack`, also if the run failed.
    fn close(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

/// What follows the rows that [`Spout::next`] has just emitted. See [`Spout`] for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// There may be more at once. From a spout of batches, no rows and `More` is an empty batch.
    More,
    /// There is nothing more now. The next call comes after a pause that grows from 1 ms to 100 ms.
    Idle,
    /// There will be nothing more.
    End,
}

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// Records that come slowly wait no longer than this, and one more call, for their batch to be cut.
const LONGEST_GATHERING: Duration = Duration::from_millis(2);

/// Rows that the spout keeps as well, for `ack`.
pub struct Kept<T>(Option<Arc<Vec<T>>>);

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + Sync> Block for Kept<T> {
    type Row = T;

    fn clear(&mut self) {
        self.0 = None;
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        take: impl FnMut(Result<&T, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        self.0.as_deref().map_or(&[][..], Vec::as_slice).each(share, take)
    }
}

pub struct UserSource<S: Spout> {
    spout: S,
    last: Next,
    pause: Duration,
    uncommitted: VecDeque<Arc<Vec<S::Row>>>,
}

impl<S: Spout> Source for UserSource<S> {
    type Row = S::Row;
    type Block = Kept<S::Row>;

    fn manner(&self) -> Manner {
        Manner {
            live: !S::Emits::BATCHES,
            acks: true,
            chooses_batches: S::Emits::BATCHES,
            ..Manner::default()
        }
    }

    fn resume(&mut self, position: Option<&str>, reading: &Reading<'_, S::Row>) -> Result<(), BoxError> {
        reading.retrying(|| self.spout.resume(position))
    }

    fn position(&self) -> Option<String> {
        self.spout.position()
    }

    fn open<'a>(&mut self, reading: &Reading<'_, S::Row>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        reading.retrying(|| self.spout.open()).map(|()| None)
    }

    fn read(&mut self, block: &mut Self::Block, reading: &Reading<'_, S::Row>) -> Result<Read, BoxError> {
        match std::mem::replace(&mut self.last, Next::More) {
            Next::End => return Ok(Read::End),
            Next::Idle if reading.reads_available() => return Ok(Read::End),
            Next::Idle if !reading.may_wait => {
                self.last = Next::Idle;
                return Ok(Read::Idle);
            }
            Next::Idle => reading.sleep(self.pause),
            Next::More => {}
        }
        let (mut out, mut cost, started) = (Emitter::default(), 0, Instant::now());
        loop {
            let before = out.rows.len();
            self.last = reading.retrying(|| {
                out.rows.truncate(before);
                self.spout.next(&mut out)
            })?;
            if S::Emits::BATCHES || self.last != Next::More {
                break;
            }
            if out.rows.len() == before {
                self.last = Next::Idle;
                break;
            }
            cost += out.rows[before..].iter().map(|row| reading.budget.cost(row)).sum::<usize>();
            if cost >= Budget::<S::Row>::BYTES || started.elapsed() >= LONGEST_GATHERING {
                break;
            }
        }
        if out.rows.is_empty() && self.last != Next::More {
            self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
            return Ok(if self.last == Next::End { Read::End } else { Read::Idle });
        }
        self.pause = Duration::ZERO;
        let rows = Arc::new(out.rows);
        self.uncommitted.push_back(rows.clone());
        block.0 = Some(rows);
        Ok(Read::Block)
    }

    fn ack(&mut self, reading: &Reading<'_, S::Row>) -> Result<(), BoxError> {
        let rows = self.uncommitted.pop_front().expect("each block is acked once");
        reading.retrying(|| self.spout.ack(&rows))
    }

    fn close(&mut self, reading: &Reading<'_, S::Row>) -> Result<(), BoxError> {
        reading.retrying(|| self.spout.close())
    }
}

one_partition!([S: Spout] S => UserSource<S>, S::Emits, |spout| {
    UserSource { spout, last: Next::More, pause: Duration::ZERO, uncommitted: VecDeque::new() }
});
