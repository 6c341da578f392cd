//! The rows of one read, as the tasks of a spout's stage get them.

use crate::exchange::Share;

/// A record that did not parse. It stops the run, unless `split_errors` follows the spout.
#[derive(Debug)]
pub struct BadRecord {
    /// The record as it was read.
    pub raw: Vec<u8>,
    /// The place and the cause.
    pub error: String,
}

/// What one [`Source::read`](super::Source::read) gives. Blocks are used again, so their buffers are allocated once.
pub trait Block: Default + Send + Sync {
    /// One row.
    type Row: ?Sized;

    /// Drops the rows.
    fn clear(&mut self);

    /// Gives `take` each record of `share`, in order, and returns their number. With each goes the buffer that
    /// its text is borrowed from, if there is one, which makes that text quicker to use as a key.
    fn each<E>(
        &self,
        share: Share,
        take: impl FnMut(Result<&Self::Row, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E>;
}

impl<T: Sync> Block for &[T] {
    type Row = T;

    fn clear(&mut self) {
        *self = &[];
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        mut take: impl FnMut(Result<&T, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        let rows = &self[share.of(self.len())];
        for row in rows {
            take(Ok(row), &[])?;
        }
        Ok(rows.len())
    }
}

impl<T: Send + Sync> Block for Vec<T> {
    type Row = T;

    fn clear(&mut self) {
        self.clear();
    }

    #[inline(always)]
    fn each<E>(
        &self,
        share: Share,
        take: impl FnMut(Result<&T, BadRecord>, &[u8]) -> Result<(), E>,
    ) -> Result<usize, E> {
        self.as_slice().each(share, take)
    }
}
