//! Where bolts, aggregators and spouts put their rows.

/// Takes the rows that a [`Bolt`](crate::Bolt), an [`Aggregator`](crate::Aggregator) or a
/// [`Spout`](crate::Spout) makes; each has an example. The rows of a call that fails are dropped.
#[derive(Debug)]
pub struct Emitter<T> {
    pub(crate) rows: Vec<T>,
}

impl<T> Emitter<T> {
    /// Adds one row: a tuple, or a bare value for one field.
    #[inline]
    pub fn emit(&mut self, row: T) {
        self.rows.push(row);
    }

    /// The rows so far, for testing a bolt without a topology.
    ///
    /// ```
    /// let mut out = trident::Emitter::default();
    /// out.emit(1);
    /// out.extend([2, 3]);
    /// assert_eq!(out.rows(), [1, 2, 3]);
    /// ```
    pub fn rows(&self) -> &[T] {
        &self.rows
    }
}

impl<T> Default for Emitter<T> {
    fn default() -> Self {
        Self { rows: Vec::new() }
    }
}

impl<T> Extend<T> for Emitter<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, rows: I) {
        self.rows.extend(rows);
    }
}
