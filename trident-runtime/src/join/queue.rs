//! The rows that wait in `within` under one key, on one side.

use smallvec::SmallVec;

use crate::field::Kind;
use crate::time::Nanos;

/// A row that belongs this far back is not put there at once: that would be quadratic.
const NEARLY_IN_ORDER: usize = 32;

pub(super) struct Waiting<R: Kind> {
    pub time: Nanos,
    pub row: R::Owned,
    pub is_paired: bool,
}

/// Rows by time. One side of a join often has one row for a key, which needs no allocation here.
pub(super) struct Queue<R: Kind> {
    rows: SmallVec<[Waiting<R>; 1]>,
    /// How many at the front have left. They are removed when that pays for moving the others.
    gone: usize,
}

impl<R: Kind> Queue<R> {
    pub fn new() -> Self {
        Self { rows: SmallVec::new(), gone: 0 }
    }

    #[inline]
    pub fn rows(&self) -> &[Waiting<R>] {
        &self.rows[self.gone..]
    }

    /// The rows from this time on.
    #[inline]
    pub fn since(&mut self, time: Nanos) -> &mut [Waiting<R>] {
        let rows = &mut self.rows[self.gone..];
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
        match later {
            0 => self.rows.push(new),
            _ => self.rows.insert(self.rows.len() - later, new),
        }
        later < NEARLY_IN_ORDER
    }

    pub fn sort(&mut self) {
        self.rows[self.gone..].sort_by_key(|row| row.time);
    }

    /// Lets the oldest rows go while they are due, and shows them to `leave` first.
    pub fn expire<E>(
        &mut self,
        is_due: impl Fn(Nanos) -> bool,
        leave: impl FnOnce(&[Waiting<R>]) -> Result<(), E>,
    ) -> Result<(), E> {
        let due = self.rows().partition_point(|row| is_due(row.time));
        leave(&self.rows()[..due])?;
        self.gone += due;
        if self.gone * 4 >= self.rows.len() {
            self.rows.drain(..std::mem::take(&mut self.gone));
        }
        Ok(())
    }
}
