//! An iterator as a spout. It may block, so it runs on a thread of its own and fills a queue: the rows that it
//! has given never wait for the next.

use std::time::{Duration, Instant};

use super::common::{ANOTHER_SPOUT, one_partition};
use super::queue::{Filler, Sender, Taker};
use super::source::{Budget, Manner, Pump, Read, Reading, Records, Source};
use crate::driver::control::Control;
use crate::error::BoxError;
use crate::wait::{How, blocking};

/// What [`iter`] returns.
#[derive(Clone, Debug)]
#[must_use]
pub struct Iter<I> {
    rows: I,
    is_resumable: bool,
}

impl<I> Iter<I> {
    /// Promises that the iterator starts with the same items in every run, so that a checkpoint can have it skip
    /// those that are committed. Without this, a topology with a checkpoint refuses to start.
    pub fn resumable(self) -> Self {
        Self { is_resumable: true, ..self }
    }
}

/// A spout of an iterator's items, read lazily. The runtime cuts the batches.
///
/// The iterator may block, and a stop waits for it to return. Only if its `size_hint` has both bounds, as over
/// a range or a collection, items that come quickly are handed on up to 4,096 at a time.
///
/// ```
/// use trident::prelude::*;
///
/// let mut squares = Vec::new();
/// trident! {
///     spout numbers(n: u32) = iter(1..=3);
///     numbers.map(square = |n| n * n).sink(&mut squares);
/// }
/// .run()?;
/// assert_eq!(squares, [1, 4, 9]);
/// # Ok::<(), trident::Error>(())
/// ```
pub fn iter<I: IntoIterator>(rows: I) -> Iter<I::IntoIter> {
    Iter { rows: rows.into_iter(), is_resumable: false }
}

pub(super) const NOT_RESUMABLE: &str = "it may give other rows in each run, so it cannot resume; if it always starts with the same, add `.resumable()`";

/// Whether it says that it never ends, as `repeat`, `cycle` and `0..` do.
pub(super) fn is_endless(items: &impl Iterator) -> bool {
    items.size_hint() == (usize::MAX, None)
}

pub struct IterSource<I: Iterator> {
    /// `None` once the pump has them.
    ends: Option<(I, Sender<I::Item>)>,
    taker: Taker<I::Item>,
    is_resumable: bool,
    /// The rows that it has given, in all runs.
    given: usize,
}

impl<I: Iterator> IterSource<I> {
    fn new(Iter { rows, is_resumable }: Iter<I>) -> Self {
        // A row that has been taken from the iterator is accepted, even if a stop comes meanwhile.
        let sender = Sender::new(Filler::Pump);
        Self { taker: sender.taker(), ends: Some((rows, sender)), is_resumable, given: 0 }
    }
}

impl<I: Iterator<Item: Send + Sync> + Send> Source for IterSource<I> {
    type Row = I::Item;
    type Block = Vec<I::Item>;

    fn manner(&self) -> Manner {
        let endless = self.ends.as_ref().is_some_and(|(rows, _)| is_endless(rows));
        // Its thread may just not have got to the next item yet.
        let is_finite = self.ends.as_ref().is_some_and(|(rows, _)| rows.size_hint().1.is_some());
        let backlog_pause = if is_finite { Duration::MAX } else { Duration::from_secs(1) };
        Manner { live: true, drains: true, endless, backlog_pause, ..Manner::default() }
    }

    fn resume(&mut self, position: Option<&str>, _: &Reading<'_, I::Item>) -> Result<(), BoxError> {
        if !self.is_resumable {
            return Err(NOT_RESUMABLE.into());
        }
        let Some(position) = position else { return Ok(()) };
        self.given =
            position.strip_suffix(" rows").and_then(|rows| rows.parse().ok()).ok_or(ANOTHER_SPOUT)?;
        let (rows, _) = self.ends.as_mut().expect("it has not opened yet");
        match self.given.checked_sub(1).is_none_or(|last| rows.nth(last).is_some()) {
            true => Ok(()),
            false => Err(format!("{position} are committed, and it now has fewer").into()),
        }
    }

    fn position(&self) -> Option<String> {
        Some(format!("{} rows", self.given))
    }

    fn open<'a>(&mut self, reading: &Reading<'_, I::Item>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        let (budget, control) = (reading.budget, reading.line.run.control.clone());
        self.taker.open(reading, budget)?;
        let (mut rows, sender) = self.ends.take().expect("a source opens once");
        Ok(Some(Box::new(move || pump(&mut rows, &sender, budget, &control))))
    }

    fn read(&mut self, block: &mut Self::Block, reading: &Reading<'_, I::Item>) -> Result<Read, BoxError> {
        let read = self.taker.take(block, reading);
        self.given += block.len();
        Ok(read)
    }
}

one_partition!([I: Iterator<Item: Send + Sync> + Send] Iter<I> => IterSource<I>, Records, |rows| IterSource::new(rows));

const LONGEST_RUN: usize = 4096;
const QUICK: Duration = Duration::from_micros(200);

/// Sends the rows on, in runs that double while they are quick. A failed send means that the run has failed.
fn pump<I: Iterator>(rows: &mut I, sender: &Sender<I::Item>, budget: Budget<I::Item>, control: &Control) {
    let (mut run, mut run_length) = (Vec::new(), 1);
    while !control.is_stopping() {
        // An iterator without an end, such as `repeat_with`, promises its items but may wait for each.
        let (at_hand, most) = rows.size_hint();
        if at_hand <= 1 || most.is_none() {
            match rows.next().map(|row| blocking(sender.send(How::Blocking, row))) {
                Some(Ok(())) => continue,
                _ => return,
            }
        }
        let started = Instant::now();
        run.extend(rows.by_ref().take(at_hand.min(run_length)));
        let quick = started.elapsed() < QUICK;
        let cost = run.iter().map(|row| budget.cost(row)).sum();
        let may_grow = quick && cost < Budget::<I::Item>::BYTES / 2;
        run_length = if may_grow { LONGEST_RUN.min(run_length * 2) } else { run_length.div_ceil(2) };
        if run.is_empty() || sender.send_all(&mut run, cost).is_err() {
            return;
        }
    }
}
