//! Several spouts as one.

use super::source::IntoSpout;

/// What [`partitions`] returns.
#[derive(Debug)]
#[must_use]
pub struct Partitions<S>(Vec<S>);

/// One spout from several of the same type. Each is a spout partition of its own: it is read on its own thread
/// and keeps the order of its rows.
///
/// ```
/// use trident::prelude::*;
///
/// let mut totals = Vec::new();
/// trident! {
///     spout numbers(n: u32) = partitions([FixedBatch::new(1, 1..3), FixedBatch::new(1, 10..13)]);
///     numbers.aggregate(total = Sum(n)).sink(&mut totals);
/// }
/// .run()?;
/// assert_eq!(totals, [11, 13, 12]);
/// # Ok::<(), trident::Error>(())
/// ```
pub fn partitions<S>(spouts: impl IntoIterator<Item = S>) -> Partitions<S> {
    Partitions(spouts.into_iter().collect())
}

#[diagnostic::do_not_recommend]
impl<Schema, S: IntoSpout<Schema>> IntoSpout<Schema> for Partitions<S> {
    type Row = S::Row;
    type Emits = S::Emits;
    type Source = S::Source;

    fn into_sources(self) -> Vec<S::Source> {
        self.0.into_iter().flat_map(S::into_sources).collect()
    }
}
