//! Rows as columns: what travels between stages.

use super::Kind;

/// Any number of rows of kind `R`.
#[derive(Clone, Default)]
pub struct Chunk<R: Kind> {
    columns: R::Column,
    /// Kept apart, since a row may have no columns at all.
    len: usize,
}

impl<R: Kind> Chunk<R> {
    #[inline(always)]
    pub fn push(&mut self, row: R::View<'_>) {
        R::push(&mut self.columns, row);
        self.len += 1;
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> R::View<'_> {
        R::get(&self.columns, row)
    }

    #[inline]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = R::View<'_>> {
        (0..self.len).map(|row| self.get(row))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Empties the chunk and keeps its buffers.
    pub fn clear(&mut self) {
        R::clear(&mut self.columns);
        self.len = 0;
    }

    pub(crate) fn columns(&self) -> &R::Column {
        &self.columns
    }

    /// See [`Kind::text`].
    #[inline]
    pub fn text(&self) -> &[u8] {
        R::text(&self.columns)
    }
}
