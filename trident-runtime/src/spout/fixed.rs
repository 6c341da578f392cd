//! Batches that the program lists.

use std::iter::Cycle;

use super::common::{ANOTHER_SPOUT, one_partition};
use super::iter::{NOT_RESUMABLE, is_endless};
use super::source::{Batches, Manner, Pump, Read, Reading, Source};
use crate::error::BoxError;

/// A spout whose batches the program chooses, from an iterator that is read lazily. It ends with the iterator.
///
/// ```
/// use trident::prelude::*;
///
/// let (mut by_size, mut by_hand) = (Vec::new(), Vec::new());
/// trident! {
///     spout a(n: u32) = FixedBatch::new(2, 1..=5);
///     spout b(n: u32) = FixedBatch::of([vec![1], vec![], vec![2, 3]]);
///     a.aggregate(total = Sum(n)).sink(&mut by_size);
///     b.aggregate(total = Sum(n)).sink(&mut by_hand);
/// }
/// .run()?;
/// assert_eq!((by_size, by_hand), (vec![3, 7, 5], vec![1, 0, 5]));
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct FixedBatch<I> {
    batches: I,
    manner: Manner,
    size_is_zero: bool,
    is_resumable: bool,
    /// The batches and rows that it has given, in all runs.
    given: (usize, usize),
}

/// The batches of [`FixedBatch::new`].
#[derive(Clone, Debug)]
pub struct Chunks<I> {
    size: usize,
    rows: std::iter::Fuse<I>,
}

impl<I: Iterator> Iterator for Chunks<I> {
    type Item = Vec<I::Item>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.rows.by_ref().take(self.size).collect::<Vec<_>>()).filter(|batch| !batch.is_empty())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        if self.size > 0 && is_endless(&self.rows) { self.rows.size_hint() } else { (0, None) }
    }
}

impl<I: Iterator> FixedBatch<Chunks<I>> {
    /// Batches of `size` rows; the last may be shorter. A size of 0 is an error when the topology starts.
    pub fn new(size: usize, rows: impl IntoIterator<IntoIter = I>) -> Self {
        Self { size_is_zero: size == 0, ..Self::of(Chunks { size, rows: rows.into_iter().fuse() }) }
    }
}

impl<I: Iterator<Item: IntoIterator>> FixedBatch<I> {
    /// These batches, empty ones too.
    pub fn of(batches: impl IntoIterator<IntoIter = I>) -> Self {
        Self {
            batches: batches.into_iter(),
            manner: Manner { chooses_batches: true, ..Manner::default() },
            size_is_zero: false,
            is_resumable: false,
            given: (0, 0),
        }
    }

    /// Repeats the batches until the topology is stopped.
    pub fn cycle(self) -> FixedBatch<Cycle<I>>
    where
        I: Clone,
    {
        let Self { batches, manner, size_is_zero, is_resumable, given } = self;
        let manner = Manner { endless: true, ..manner };
        FixedBatch { batches: batches.cycle(), manner, size_is_zero, is_resumable, given }
    }

    /// Promises that it starts with the same batches in every run, so that a checkpoint can have it skip those
    /// that are committed. Without this, a topology with a checkpoint refuses to start.
    pub fn resumable(self) -> Self {
        Self { is_resumable: true, ..self }
    }

    /// Has every task of the spout's stage emit every row, in place of a share.
    pub fn replicated(mut self) -> Self {
        self.manner.replicated = true;
        self
    }
}

impl<I: Iterator<Item: IntoIterator<Item = T>> + Send, T: Send + Sync> Source for FixedBatch<I> {
    type Row = T;
    type Block = Vec<T>;

    fn manner(&self) -> Manner {
        Manner { endless: self.manner.endless || is_endless(&self.batches), ..self.manner }
    }

    fn resume(&mut self, position: Option<&str>, reading: &Reading<'_, T>) -> Result<(), BoxError> {
        if !self.is_resumable {
            return Err(NOT_RESUMABLE.into());
        }
        let Some(position) = position else { return Ok(()) };
        let batches = position.split_once(" batches").and_then(|(batches, _)| batches.parse().ok());
        let batches: usize = batches.ok_or(ANOTHER_SPOUT)?;
        while self.given.0 < batches && self.read(&mut Vec::new(), reading)? == Read::Block {}
        match self.position() {
            Some(now) if now != position => {
                Err(format!("{position} are committed, but it now gives {now}").into())
            }
            _ => Ok(()),
        }
    }

    fn position(&self) -> Option<String> {
        Some(format!("{} batches of {} rows in all", self.given.0, self.given.1))
    }

    fn open<'a>(&mut self, _: &Reading<'_, T>) -> Result<Option<Pump<'a>>, BoxError>
    where
        Self: 'a,
    {
        if self.size_is_zero {
            Err("the size of a `FixedBatch` must be 1 or more, but it is 0".into())
        } else {
            Ok(None)
        }
    }

    fn read(&mut self, block: &mut Vec<T>, _: &Reading<'_, T>) -> Result<Read, BoxError> {
        let Some(batch) = self.batches.next() else { return Ok(Read::End) };
        // Collecting a `Vec` takes it over as it is.
        *block = batch.into_iter().collect();
        self.given = (self.given.0 + 1, self.given.1 + block.len());
        Ok(Read::Block)
    }
}

one_partition!([I: Iterator<Item: IntoIterator<Item = T>> + Send, T: Send + Sync] FixedBatch<I> => FixedBatch<I>, Batches, |spout| spout);
