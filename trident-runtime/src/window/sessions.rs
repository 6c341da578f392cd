//! Session windows. A row that is out of order may bridge two sessions, which then become one.

use std::collections::VecDeque;

use super::shape::out_of_range;
use super::{Emit, Store};
use crate::aggregate::Agg;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::table::{Agenda, StoredKey, Table};
use crate::time::{Nanos, Span};

pub(super) enum Body<A: Agg> {
    Acc(A::Acc),
    /// For an aggregator whose order counts: a bridge has to put both sessions' rows back in their order of
    /// arrival, which each has with it.
    Rows(Vec<(u64, <A::In as Kind>::Owned)>),
}

pub(super) struct Session<A: Agg> {
    /// From its earliest row to its latest plus the gap.
    pub(super) span: Span,
    /// The arrival of the row that started it.
    pub(super) id: u64,
    pub(super) body: Body<A>,
}

pub(super) struct Sessions<K: KeyKind, A: Agg> {
    gap: Nanos,
    /// Each key's sessions, in order; they do not overlap.
    pub(super) keys: Table<K, VecDeque<Session<A>>>,
    /// Each session's key and id, at a time when it would have ended. Growing does not move it here: that is
    /// put right when the time comes, so a row costs nothing here.
    pub(super) ends: Agenda<(K::Owned, u64)>,
    pub(super) arrivals: u64,
}

impl<K: KeyKind, A: Agg> Sessions<K, A> {
    pub fn new(gap: Nanos) -> Self {
        Self { gap, keys: Table::default(), ends: Agenda::default(), arrivals: 0 }
    }
}

impl<K: KeyKind, A: Agg> Store<K, A> for Sessions<K, A> {
    fn add(
        &mut self,
        agg: &A,
        at: Span,
        key: StoredKey<'_, K>,
        row: <A::In as Kind>::View<'_>,
        _: Emit<'_, K, A>,
    ) -> Flow {
        let end = at.start.checked_add(self.gap).filter(|&end| end < Nanos::MAX).ok_or_else(out_of_range)?;
        let span = Span { start: at.start, end };
        self.arrivals += 1;
        let sessions = self.keys.entry(key.probe(), || VecDeque::with_capacity(1));
        let index = sessions.partition_point(|session| session.span.end <= span.start);
        let overlaps = |session: &Session<A>| session.span.start < span.end;
        if !sessions.get(index).is_some_and(overlaps) {
            let body = if A::COMMUTES { Body::Acc(agg.start()) } else { Body::Rows(Vec::new()) };
            sessions.insert(index, Session { span, id: self.arrivals, body });
            self.ends.add(span.end, (K::own(key.view()), self.arrivals));
        }
        let bridged =
            if sessions.get(index + 1).is_some_and(overlaps) { sessions.remove(index + 1) } else { None };
        let session = &mut sessions[index];
        let end = bridged.as_ref().map_or(span.end, |next| next.span.end);
        session.span = Span { start: session.span.start.min(span.start), end: session.span.end.max(end) };
        match (&mut session.body, bridged.map(|next| next.body)) {
            (Body::Acc(acc), Some(Body::Acc(next))) => agg.merge(acc, next)?,
            (Body::Rows(rows), Some(Body::Rows(mut next))) => {
                if next.len() > rows.len() {
                    std::mem::swap(rows, &mut next);
                }
                rows.append(&mut next);
            }
            _ => {}
        }
        match &mut session.body {
            Body::Acc(acc) => agg.add(acc, row),
            Body::Rows(rows) => Ok(rows.push((self.arrivals, A::In::own(row)))),
        }
    }

    fn fire(&mut self, agg: &A, watermark: Nanos, emit: Emit<'_, K, A>) -> Flow<Option<Nanos>> {
        while let Some((listed, (key, id))) = self.ends.take_due(watermark) {
            // A session that a bridge has swallowed is not found.
            let Some(bucket) = self.keys.find(K::probe(K::lend(&key), &[])) else { continue };
            let sessions = self.keys.value_mut(bucket);
            let index = sessions.partition_point(|session| session.span.end < listed);
            let Some(end) = sessions.get(index).filter(|session| session.id == id).map(|it| it.span.end)
            else {
                continue;
            };
            if end > listed {
                self.ends.add(end, (key, id));
                continue;
            }
            let Session { span, body, .. } = sessions.remove(index).expect("the session was found");
            if sessions.is_empty() {
                self.keys.remove(bucket);
            }
            let acc = match body {
                Body::Acc(acc) => acc,
                Body::Rows(mut rows) => {
                    rows.sort_by_key(|&(arrival, _)| arrival);
                    agg.over(rows.iter().map(|(_, row)| row))?
                }
            };
            emit(span, K::lend(&key), acc)?;
        }
        Ok(self.ends.next())
    }
}
