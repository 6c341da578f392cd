//! What the sending side of a windowed aggregate sends.

use super::{Emit, Store};
use crate::aggregate::Agg;
use crate::exchange::Parcel;
use crate::fault::Flow;
use crate::field::KeyKind;
use crate::operator::Partials;
use crate::time::Span;

#[cfg_attr(feature = "cluster", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Segment {
    at: Span,
    is_combined: bool,
    len: usize,
}

/// Rows and accumulators, in segments that say which of the two come next, and where they belong.
pub struct Segments<K: KeyKind, A: Agg> {
    pub(crate) segments: Vec<Segment>,
    pub(crate) contents: Partials<K, A>,
}

impl<K: KeyKind, A: Agg> Default for Segments<K, A> {
    fn default() -> Self {
        Self { segments: Vec::new(), contents: Partials::default() }
    }
}

impl<K: KeyKind, A: Agg> Parcel for Segments<K, A> {
    fn is_empty(&self) -> bool {
        self.segments.is_empty()
    }
    fn clear(&mut self) {
        self.segments.clear();
        self.contents.clear();
    }
}

impl<K: KeyKind, A: Agg> Segments<K, A> {
    #[inline]
    pub(super) fn count(&mut self, at: Span, is_combined: bool) {
        match self.segments.last_mut() {
            Some(last) if last.at == at && last.is_combined == is_combined => last.len += 1,
            _ => self.segments.push(Segment { at, is_combined, len: 1 }),
        }
    }

    pub(super) fn deliver(&mut self, agg: &A, store: &mut dyn Store<K, A>, emit: Emit<'_, K, A>) -> Flow {
        let Partials { keys, accs, rows: given } = &mut self.contents;
        let (mut rows, mut accs) = (0..given.len(), accs.drain(..).enumerate());
        for &Segment { at, is_combined, len } in &self.segments {
            let (mut accs, mut rows) = (accs.by_ref().take(len), rows.by_ref().take(len));
            match (store.table_of(at), is_combined) {
                (Some(table), true) => accs.try_for_each(|(index, acc)| {
                    agg.merge(table.entry(keys.key(index).probe(), || agg.start()), acc)
                }),
                (Some(table), false) => rows.try_for_each(|row| {
                    agg.add(table.entry(given.key(row).probe(), || agg.start()), given.rest(row))
                }),
                (None, true) => accs.try_for_each(|(index, acc)| store.merge(agg, at, keys.key(index), acc)),
                (None, false) => {
                    rows.try_for_each(|row| store.add(agg, at, given.key(row), given.rest(row), emit))
                }
            }?;
        }
        Ok(())
    }
}

/// One row, or several that have been combined.
#[cfg(feature = "checkpoint")]
pub(super) enum Item<'a, A: Agg> {
    Row(<A::In as crate::field::Kind>::View<'a>),
    Acc(&'a A::Acc),
}

#[cfg(feature = "checkpoint")]
impl<K: KeyKind, A: Agg> Segments<K, A> {
    pub(super) fn earliest(&self) -> crate::time::Nanos {
        self.segments.iter().map(|segment| segment.at.start).min().expect("an empty parcel is not sent")
    }

    /// What `deliver` would hand over, in its order.
    pub(super) fn each(
        &self,
        mut visit: impl FnMut(Span, crate::table::StoredKey<'_, K>, Item<'_, A>) -> Flow,
    ) -> Flow {
        let mut rows = (0..self.contents.rows.len())
            .map(|row| (self.contents.rows.key(row), Item::Row(self.contents.rows.rest(row))));
        let mut accs = self
            .contents
            .accs
            .iter()
            .enumerate()
            .map(|(index, acc)| (self.contents.keys.key(index), Item::Acc(acc)));
        self.segments.iter().try_for_each(|&Segment { at, is_combined, len }| {
            let items: &mut dyn Iterator<Item = _> = if is_combined { &mut accs } else { &mut rows };
            items.take(len).try_for_each(|(key, item)| visit(at, key, item))
        })
    }
}
