//! Rows in bulk: what travels between stages.
//!
//! A row's fields lie side by side. Those that nobody reads are not sent, so columns would save no reading, and would
//! cost a check of room for each field in place of each row.

use std::ops::Range;

use super::Kind;
use crate::memory;

/// Any number of rows of kind `R`.
#[derive(Clone)]
pub struct Chunk<R: Kind> {
    cells: Vec<R::Cell>,
    buffers: R::Buffers,
}

impl<R: Kind> Default for Chunk<R> {
    fn default() -> Self {
        Self { cells: Vec::new(), buffers: Default::default() }
    }
}

impl<R: Kind> Chunk<R> {
    #[inline(always)]
    pub fn push(&mut self, row: R::View<'_>) {
        memory::push(&mut self.cells, R::put(row, &mut self.buffers));
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> R::View<'_> {
        R::get(&self.cells[row], &self.buffers)
    }

    #[inline]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = R::View<'_>> + DoubleEndedIterator {
        self.range(0..self.len())
    }

    #[inline(always)]
    pub fn range(
        &self,
        rows: Range<usize>,
    ) -> impl ExactSizeIterator<Item = R::View<'_>> + DoubleEndedIterator {
        self.cells[rows].iter().map(
            #[inline(always)]
            |cell| R::get(cell, &self.buffers),
        )
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Empties the chunk and keeps its buffers.
    pub fn clear(&mut self) {
        self.cells.clear();
        R::clear(&mut self.buffers);
    }

    pub(crate) fn cells(&self) -> &[R::Cell] {
        &self.cells
    }

    /// See [`Kind::text`].
    #[inline]
    pub fn text(&self) -> &[u8] {
        R::text(&self.buffers)
    }
}
