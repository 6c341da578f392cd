//! Selections are the aggregators whose result is some of their rows: `sort_by`, `take`, `min_by`, `max_by` and
//! `distinct`.
//!
//! A row is the fields `By` that the operation looks at, and the `Rest` that are read later.

use std::marker::PhantomData;

use super::Agg;
use crate::fault::Flow;
use crate::field::{Chunk, KeyKind, Kind, Ordered};
use crate::table::Table;

type Row<'a, By, Rest> = <(By, Rest) as Kind>::View<'a>;

/// Merging is adding the rows that the later accumulator kept.
fn add_all<A: Agg>(agg: &A, acc: &mut A::Acc, later: &Chunk<A::In>) -> Flow {
    later.rows().try_for_each(|row| agg.add(acc, row))
}

/// The first rows.
pub struct Take<R>(pub(crate) usize, PhantomData<R>);

impl<R> Take<R> {
    pub fn new(_: R, rows: usize) -> Self {
        Self(rows, PhantomData)
    }
}

impl<R: Kind> Agg for Take<R> {
    type In = R;
    type Acc = Chunk<R>;
    type Done = Chunk<R>;

    const MERGES: bool = true;
    const GROWS: bool = true;

    copy_by_cloning!();

    fn start(&self) -> Chunk<R> {
        Chunk::default()
    }
    #[inline]
    fn add(&self, kept: &mut Chunk<R>, row: R::View<'_>) -> Flow {
        if kept.len() < self.0 {
            kept.push(row);
        }
        Ok(())
    }
    fn merge(&self, kept: &mut Chunk<R>, later: Chunk<R>) -> Flow {
        add_all(self, kept, &later)
    }
    fn finish(&self, kept: Chunk<R>) -> Flow<Chunk<R>> {
        Ok(kept)
    }
}

/// The row that would sort first; of tied rows the last, as in Storm.
pub struct Best<R> {
    pub(crate) descending: u32,
    row: PhantomData<R>,
}

impl<R> Best<R> {
    pub fn new(_: R, descending: u32) -> Self {
        Self { descending, row: PhantomData }
    }
}

impl<By: Ordered, Rest: Kind> Agg for Best<(By, Rest)> {
    type In = (By, Rest);
    type Acc = Chunk<(By, Rest)>;
    type Done = Chunk<(By, Rest)>;

    const MERGES: bool = true;

    copy_by_cloning!();

    fn start(&self) -> Self::Acc {
        Chunk::default()
    }
    #[inline]
    fn add(&self, best: &mut Self::Acc, row: Row<'_, By, Rest>) -> Flow {
        if best.is_empty() || By::compare(row.0, best.get(0).0, self.descending).is_le() {
            best.clear();
            best.push(row);
        }
        Ok(())
    }
    fn merge(&self, best: &mut Self::Acc, later: Self::Acc) -> Flow {
        add_all(self, best, &later)
    }
    fn finish(&self, best: Self::Acc) -> Flow<Self::Done> {
        Ok(best)
    }
}

/// A stable sort. If `LIMITED`, a `take` follows, and only rows that may pass it are kept.
pub struct Sort<R, const LIMITED: bool> {
    pub(crate) descending: u32,
    pub(crate) limit: usize,
    row: PhantomData<R>,
}

impl<R> Sort<R, false> {
    pub fn all(_: R, descending: u32) -> Self {
        Self { descending, limit: usize::MAX, row: PhantomData }
    }
}

impl<R> Sort<R, true> {
    pub fn first(_: R, descending: u32, limit: usize) -> Self {
        Self { descending, limit, row: PhantomData }
    }
}

#[derive(Clone, Default)]
pub struct Sorting<R: Kind> {
    pub(crate) rows: Chunk<R>,
    /// Whether `rows` starts with `limit` sorted rows, the last of which a new row has to beat.
    pruned: bool,
}

impl<By: Ordered, Rest: Kind, const LIMITED: bool> Sort<(By, Rest), LIMITED> {
    fn sorted(&self, rows: &Chunk<(By, Rest)>) -> Chunk<(By, Rest)> {
        // The keys are sorted beside their indexes, so that comparing does not jump about in the rows.
        let mut order: Vec<_> = rows.rows().map(|(by, _)| by).zip(0..).collect();
        order.sort_by(|(a, _), (b, _)| By::compare(*a, *b, self.descending));
        let mut sorted = Chunk::default();
        order.iter().take(self.limit).for_each(|&(_, row)| sorted.push(rows.get(row)));
        sorted
    }
}

impl<By: Ordered, Rest: Kind, const LIMITED: bool> Agg for Sort<(By, Rest), LIMITED> {
    type In = (By, Rest);
    type Acc = Sorting<(By, Rest)>;
    type Done = Chunk<(By, Rest)>;

    const MERGES: bool = LIMITED;
    const GROWS: bool = true;

    copy_by_cloning!();

    fn start(&self) -> Self::Acc {
        Sorting::default()
    }
    #[inline]
    fn add(&self, acc: &mut Self::Acc, row: Row<'_, By, Rest>) -> Flow {
        if self.limit == 0
            || (acc.pruned && By::compare(row.0, acc.rows.get(self.limit - 1).0, self.descending).is_ge())
        {
            return Ok(());
        }
        acc.rows.push(row);
        if acc.rows.len() / 2 > self.limit.max(32) {
            *acc = Sorting { rows: self.sorted(&acc.rows), pruned: true };
        }
        Ok(())
    }
    fn merge(&self, acc: &mut Self::Acc, later: Self::Acc) -> Flow {
        add_all(self, acc, &later.rows)
    }
    fn finish(&self, acc: Self::Acc) -> Flow<Self::Done> {
        Ok(self.sorted(&acc.rows))
    }
}

/// The first row for each value of `By`.
pub struct Distinct<R>(PhantomData<R>);

impl<R> Distinct<R> {
    pub fn new(_: R) -> Self {
        Self(PhantomData)
    }
}

impl<By: KeyKind, Rest: Kind> Agg for Distinct<(By, Rest)> {
    type In = (By, Rest);
    type Acc = (Table<By, ()>, Chunk<(By, Rest)>);
    type Done = Chunk<(By, Rest)>;

    const MERGES: bool = true;
    const GROWS: bool = true;

    copy_by_cloning!();

    fn start(&self) -> Self::Acc {
        Default::default()
    }
    #[inline]
    fn add(&self, (seen, kept): &mut Self::Acc, row: Row<'_, By, Rest>) -> Flow {
        seen.entry(By::probe(row.0, &[]), || kept.push(row));
        Ok(())
    }
    fn merge(&self, acc: &mut Self::Acc, later: Self::Acc) -> Flow {
        if acc.1.is_empty() {
            *acc = later;
            return Ok(());
        }
        add_all(self, acc, &later.1)
    }
    fn finish(&self, (_, kept): Self::Acc) -> Flow<Self::Done> {
        Ok(kept)
    }
}
