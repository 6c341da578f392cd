//! The rows that wait in `within` under one key, on one side.

use crate::field::Kind;
use crate::table::ShortQueue;
use crate::time::Nanos;

/// A row that belongs this far back is not put there at once: that would be quadratic.
const NEARLY_IN_ORDER: usize = 32;

pub(super) struct Waiting<R: Kind> {
    pub time: Nanos,
    /// Its text and lists are in its side's [`Shelf`].
    pub row: R::Cell,
    pub is_paired: bool,
}

/// What the waiting rows of one side share, so that none needs an allocation.
pub(super) struct Shelf<R: Kind> {
    buffers: R::Buffers,
    /// The rows that it has taken, and those of them that have left.
    rows: usize,
    gone: usize,
}

impl<R: Kind> Default for Shelf<R> {
    fn default() -> Self {
        Self { buffers: Default::default(), rows: 0, gone: 0 }
    }
}

impl<R: Kind> Shelf<R> {
    #[inline(always)]
    pub fn put(&mut self, row: R::View<'_>) -> R::Cell {
        self.rows += 1;
        R::put(row, &mut self.buffers)
    }

    #[inline(always)]
    pub fn get<'a>(&'a self, waiting: &'a Waiting<R>) -> R::View<'a> {
        R::get(&waiting.row, &self.buffers)
    }

    /// Whether enough rows have left to pay for moving the others, under so many keys, to a new one.
    pub fn is_mostly_gone(&self, keys: usize) -> bool {
        size_of::<R::Buffers>() > 0 && self.gone > self.rows - self.gone + keys
    }
}

/// Rows by time. One side of a join often has one row for a key, which needs no allocation here.
pub(super) struct Queue<R: Kind> {
    rows: ShortQueue<[Waiting<R>; 1]>,
}

impl<R: Kind> Queue<R> {
    pub fn new() -> Self {
        Self { rows: ShortQueue::default() }
    }

    #[inline]
    pub fn rows(&self) -> &[Waiting<R>] {
        &self.rows
    }

    /// The rows from this time on.
    #[inline]
    pub fn since(&mut self, time: Nanos) -> &mut [Waiting<R>] {
        let rows = &mut *self.rows;
        let first = match rows.first() {
            Some(oldest) if oldest.time < time => rows.partition_point(|row| row.time < time),
            _ => 0,
        };
        &mut rows[first..]
    }

    /// Returns whether the queue is in order afterwards, if it was before. If not, it needs [`Queue::sort`].
    #[inline]
    pub fn add(&mut self, new: Waiting<R>) -> bool {
        let later =
            self.rows().iter().rev().take(NEARLY_IN_ORDER).take_while(|row| row.time > new.time).count();
        self.rows.add(new, later);
        later < NEARLY_IN_ORDER
    }

    pub fn move_rows(&mut self, from: &Shelf<R>, to: &mut Shelf<R>) {
        self.rows.iter_mut().for_each(|waiting| waiting.row = to.put(from.get(waiting)));
    }

    pub fn sort(&mut self) {
        self.rows.sort_by_key(|row| row.time);
    }

    /// Lets the oldest rows go while they are due, and shows `alone` those that have not paired.
    pub fn expire<E>(
        &mut self,
        shelf: &mut Shelf<R>,
        is_due: impl Fn(Nanos) -> bool,
        mut alone: Option<impl FnMut(Nanos, R::View<'_>) -> Result<(), E>>,
    ) -> Result<(), E> {
        let due = self.rows().partition_point(|row| is_due(row.time));
        if let Some(alone) = &mut alone {
            let mut unpaired = self.rows()[..due].iter().filter(|gone| !gone.is_paired);
            unpaired.try_for_each(|gone| alone(gone.time, shelf.get(gone)))?;
        }
        shelf.gone += due;
        self.rows.drop_first(due);
        Ok(())
    }
}
