//! The size of the blocks of spouts whose rows come one by one.

/// When a block of owned rows is full: at a number of rows, or of bytes as far as the fields' kinds can tell.
pub(crate) struct Budget<Row: ?Sized> {
    pub weigh: fn(&Row) -> usize,
}

impl<Row: ?Sized> Clone for Budget<Row> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Row: ?Sized> Copy for Budget<Row> {}

impl<Row> Budget<Row> {
    pub const BYTES: usize = 2 << 20;
    const ROWS: usize = 1 << 15;

    /// The part of [`Self::BYTES`] that a row takes.
    #[inline]
    pub fn cost(&self, row: &Row) -> usize {
        (size_of::<Row>() + (self.weigh)(row)).max(Self::BYTES / Self::ROWS)
    }
}
