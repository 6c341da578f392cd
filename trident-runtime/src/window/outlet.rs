//! The sending side of a windowed aggregate. While rows stay in one pane they are combined, as for a batch;
//! when the pane changes, what has been combined is sent. So their order is kept. Where order does not count, rows that
//! jump between a few panes are combined too, and all stays from round to round of a batch, until a window needs it.

use std::convert::Infallible;
use std::sync::Arc;

use super::{Grid, Segments};
use crate::aggregate::Agg;
use crate::driver::part::{Part, Step, TaskPart};
use crate::exchange::{Mailbox, Outbox, Outlet};
use crate::fault::{Flow, within};
use crate::field::{KeyKind, Kind};
use crate::table::Table;
use crate::time::{Moment, Nanos, Span, Timeline};

/// A pane takes the place of the current one once this many rows in a row were in it. In disorder, changing for each
/// would only add work.
const STEADY_ROWS: usize = 16;
/// How many other panes are combined, if order does not count.
const MOST_OTHERS: usize = 4;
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
            current: Pane::default(),
            others: Vec::new(),
            spare: Table::default(),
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
    /// The pane whose rows take the quick way. Its span is empty if there is none.
    current: Pane<K, A>,
    others: Vec<Pane<K, A>>,
    /// The table of the last of those that was sent.
    spare: Table<K, A::Acc>,
}

struct Pane<K: KeyKind, A: Agg> {
    span: Span,
    table: Table<K, A::Acc>,
}

impl<K: KeyKind, A: Agg> Default for Pane<K, A> {
    fn default() -> Self {
        Self { span: Span::default(), table: Table::default() }
    }
}

impl<K: KeyKind, A: Agg> Pane<K, A> {
    /// Leaves it without a span.
    fn send(&mut self, outbox: &mut Outbox<Segments<K, A>>) {
        let span = std::mem::take(&mut self.span);
        let Ok(()) = self.table.drain(|key, acc| {
            let parcel = outbox.owning::<K>(key.probe());
            parcel.count(span, true);
            parcel.contents.keys.push(key.probe(), ());
            Ok::<_, Infallible>(parcel.contents.accs.push(acc))
        });
    }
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
        let other = self.others.iter().position(|pane| belongs(moment, pane.span));
        let at = match (other, self.cut) {
            (Some(other), _) => self.others[other].span,
            _ if belongs(moment, self.at) => self.at,
            (None, Cut::Panes(grid)) => grid.pane(moment.span().start)?,
            (None, Cut::AsGiven | Cut::RowByRow) => moment.span(),
        };
        self.steady = if std::mem::replace(&mut self.at, at) == at { self.steady + 1 } else { 1 };
        if A::MERGES && !matches!(self.cut, Cut::RowByRow) {
            let is_here = self.turn_to(at, other);
            let pane =
                if is_here { Some(&mut self.current) } else { other.map(|other| &mut self.others[other]) };
            if let Some(pane) = pane.filter(|pane| pane.table.len() < MOST_KEYS) {
                return self.agg.add(pane.table.entry(key, || self.agg.start()), row);
            }
        }
        let parcel = self.outbox.owning::<K>(key);
        parcel.count(at, false);
        Ok(parcel.contents.rows.push(key, row))
    }

    /// Makes `at` the current pane if that is worth it, and returns whether it is. `other` is its place among the others.
    #[inline]
    fn turn_to(&mut self, at: Span, other: Option<usize>) -> bool {
        let is_steady = self.steady == STEADY_ROWS;
        if !A::COMMUTES {
            // A row that is sent as it is must come after all that has been combined.
            if at != self.current.span || self.current.table.len() == MOST_KEYS {
                self.current.send(&mut self.outbox);
                self.current.span = if is_steady { at } else { Span::default() };
            }
        } else if let Some(other) = other.filter(|_| is_steady) {
            std::mem::swap(&mut self.current, &mut self.others[other]);
        } else if other.is_none() && at != self.current.span && (is_steady || self.others.len() < MOST_OTHERS)
        {
            self.open(at);
        }
        at == self.current.span
    }

    fn open(&mut self, span: Span) {
        if self.current.table.is_empty() {
            return self.current.span = span;
        }
        if self.others.len() == MOST_OTHERS {
            self.send_other(0);
        }
        let pane = Pane { span, table: std::mem::take(&mut self.spare) };
        self.others.push(std::mem::replace(&mut self.current, pane));
    }

    fn send_other(&mut self, index: usize) {
        let mut pane = self.others.remove(index);
        pane.send(&mut self.outbox);
        self.spare = pane.table;
    }
}

impl<M: Kind<Owned: Moment>, K: KeyKind, A: Agg> Outlet<(M, K, A::In)> for WindowOutlet<K, A> {
    #[inline(always)]
    fn push(&mut self, (moment, key, row): <(M, K, A::In) as Kind>::View<'_>, near: &[u8]) -> Flow {
        let (moment, key) = (M::own(moment), K::probe(key, near));
        if A::MERGES
            && belongs(moment, self.current.span)
            && let Some(acc) = self.current.table.get_mut(key)
        {
            return self.agg.add(acc, row);
        }
        self.push_slowly(moment, key, row)
    }
}

impl<K: KeyKind, A: Agg> TaskPart for WindowOutlet<K, A> {
    fn flush(&mut self, step: &Step<'_>) -> Flow {
        step.note_keys(self.current.table.len());
        let timeline = self.timeline.as_ref().filter(|_| A::COMMUTES && !step.round.closes);
        let passed = timeline.and_then(|timeline| timeline.passed_if_settled(step)).unwrap_or(Nanos::MAX);
        within(self.outbox.mailbox.place.op, || {
            while let Some(index) = self.others.iter().position(|pane| pane.span.end <= passed) {
                self.send_other(index);
            }
            if self.current.span.end <= passed {
                self.current.send(&mut self.outbox);
            }
            Ok(self.steady = 0)
        })?;
        self.outbox.flush(step)
    }
}
