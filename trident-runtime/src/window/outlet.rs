//! The sending side of a windowed aggregate. While rows stay in one pane they are combined, as for a batch;
//! when the pane changes, what has been combined is sent. So their order is kept. Where order does not count, it also
//! stays from round to round of a batch, until a window needs it.

use std::convert::Infallible;
use std::sync::Arc;

use super::{Emit, Grid, Store};
use crate::aggregate::Agg;
use crate::driver::part::{Part, Step, TaskPart};
use crate::exchange::{Mailbox, Outbox, Outlet, Parcel};
use crate::fault::{Flow, within};
use crate::field::{KeyKind, Kind};
use crate::operator::Partials;
use crate::table::Table;
use crate::time::{Moment, Span, Timeline};

/// Rows are combined once this many in a row were in one pane: in disorder, that would only add work.
const STEADY_ROWS: usize = 16;
/// A pane with more keys than this is not combined further.
const MOST_KEYS: usize = 1 << 15;

/// What an outlet makes of a row's moment.
#[derive(Clone, Copy)]
pub(super) enum Cut {
    /// The pane that its time is in.
    Panes(Grid),
    /// The window that it has.
    AsGiven,
    /// Its time, if any. The store needs every row.
    RowByRow,
}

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
    fn count(&mut self, at: Span, is_combined: bool) {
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
    Row(<A::In as Kind>::View<'a>),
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

pub struct WindowInlet<K: KeyKind, A: Agg> {
    pub(super) agg: Arc<A>,
    pub(super) mailbox: Arc<Mailbox<Segments<K, A>>>,
    pub(super) cut: Cut,
    pub(super) timeline: Option<Arc<Timeline>>,
}

impl<K: KeyKind, A: Agg> Part for WindowInlet<K, A> {
    type Task = WindowOutlet<K, A>;

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self::Task> {
        Ok(WindowOutlet {
            agg: self.agg.clone(),
            outbox: Outbox::new(self.mailbox.clone(), 0),
            cut: self.cut,
            timeline: self.timeline.clone(),
            at: Span::default(),
            steady: 0,
            combining: Span::default(),
            table: Table::default(),
        })
    }
}

pub struct WindowOutlet<K: KeyKind, A: Agg> {
    agg: Arc<A>,
    outbox: Outbox<Segments<K, A>>,
    cut: Cut,
    timeline: Option<Arc<Timeline>>,
    /// Where the last row belonged, and how many in a row have.
    at: Span,
    steady: usize,
    /// The same as `at` while rows are being combined; otherwise empty.
    combining: Span,
    table: Table<K, A::Acc>,
}

/// Whether a row's moment, a time or a window, belongs to `at`.
#[inline(always)]
fn belongs<M: Moment>(moment: M, at: Span) -> bool {
    let span = moment.span();
    if M::IS_WINDOW { span == at } else { at.start <= span.start && span.start < at.end }
}

impl<K: KeyKind, A: Agg> WindowOutlet<K, A> {
    #[inline(never)]
    fn push_slowly(
        &mut self,
        moment: impl Moment,
        key: K::Probe<'_>,
        row: <A::In as Kind>::View<'_>,
    ) -> Flow {
        if !belongs(moment, self.at) {
            self.pack();
            self.steady = 0;
            self.at = match self.cut {
                Cut::Panes(grid) => grid.pane(moment.span().start)?,
                Cut::AsGiven | Cut::RowByRow => moment.span(),
            };
        }
        self.steady += 1;
        if A::MERGES && self.steady == STEADY_ROWS && !matches!(self.cut, Cut::RowByRow) {
            self.combining = self.at;
        }
        if self.table.len() == MOST_KEYS {
            self.pack();
        }
        if self.combining.start < self.combining.end {
            return self.agg.add(self.table.entry(key, || self.agg.start()), row);
        }
        let parcel = self.outbox.owning::<K>(key);
        parcel.count(self.at, false);
        Ok(parcel.contents.rows.push(key, row))
    }

    fn pack(&mut self) {
        self.combining = Span::default();
        let Ok(()) = self.table.drain(|key, acc| {
            let parcel = self.outbox.owning::<K>(key.probe());
            parcel.count(self.at, true);
            parcel.contents.keys.push(key.probe(), ());
            Ok::<_, Infallible>(parcel.contents.accs.push(acc))
        });
    }
}

impl<M: Kind<Owned: Moment>, K: KeyKind, A: Agg> Outlet<(M, K, A::In)> for WindowOutlet<K, A> {
    #[inline(always)]
    fn push(&mut self, (moment, key, row): <(M, K, A::In) as Kind>::View<'_>, near: &[u8]) -> Flow {
        let (moment, key) = (M::own(moment), K::probe(key, near));
        if A::MERGES
            && belongs(moment, self.combining)
            && let Some(acc) = self.table.get_mut(key)
        {
            return self.agg.add(acc, row);
        }
        self.push_slowly(moment, key, row)
    }
}

impl<K: KeyKind, A: Agg> TaskPart for WindowOutlet<K, A> {
    fn flush(&mut self, step: &Step<'_>) -> Flow {
        step.note_keys(self.table.len());
        let is_early =
            |timeline: &Arc<Timeline>| timeline.passed_if_settled(step).is_some_and(|at| at < self.at.end);
        if !(A::COMMUTES && !step.round.closes && self.timeline.as_ref().is_some_and(is_early)) {
            within(self.outbox.mailbox.place.op, || Ok(self.pack()))?;
            self.steady = 0;
        }
        self.outbox.flush(step)
    }
}
