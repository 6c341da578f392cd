//! `within`: pairs rows that are at most a distance apart in time. A pair comes out when its second row comes,
//! with the later of their times; a row is kept until no timely row can be near it.

use std::collections::VecDeque;

use super::side::Side;
use super::{Outer, Pair};
use crate::fault::Flow;
use crate::field::{KeyKind, Kind, Opt};
use crate::table::{Agenda, Table};
use crate::time::{Moment, Nanos, Span, before};

/// A row that belongs this far back in its queue is not put there at once: that would be quadratic.
const NEARLY_IN_ORDER: usize = 32;

pub(super) struct Waiting<R: Kind> {
    pub(super) time: Nanos,
    pub(super) row: R::Owned,
    pub(super) is_paired: bool,
}

/// One key's rows of one side, by time.
pub(super) type Queue<R> = VecDeque<Waiting<R>>;

pub(super) struct Queues<L: Kind, R: Kind> {
    pub(super) left: Queue<L>,
    pub(super) right: Queue<R>,
    /// When the agenda next has this key. An entry there for another time is stale.
    listed: Option<Nanos>,
}

impl<L: Kind, R: Kind> Queues<L, R> {
    fn new() -> Self {
        Self { left: Queue::new(), right: Queue::new(), listed: None }
    }

    /// Whether the agenda needs a new entry for a row that expires then.
    fn lists(&mut self, expiry: Nanos) -> bool {
        let is_sooner = self.listed.is_none_or(|listed| expiry < listed);
        if is_sooner {
            self.listed = Some(expiry);
        }
        is_sooner
    }
}

pub(super) struct Within<K: KeyKind, L: Kind, R: Kind> {
    distance: Nanos,
    outer: Outer,
    /// Rows whose key has a `None` in it have the key `None`, and wait there without pairing.
    pub(super) keys: Table<Opt<K>, Queues<L, R>>,
    /// Each key, at the watermark that lets its oldest row go.
    expiries: Agenda<Option<K::Owned>>,
}

type Emit<'e, L, R> = &'e mut dyn FnMut(Span, Pair<'_, L, R>) -> Flow;

fn instant(time: Nanos) -> Span {
    Span { start: time, end: time.saturating_add(1) }
}

impl<K: KeyKind, L: Kind, R: Kind> Within<K, L, R> {
    pub fn new(distance: Nanos, outer: Outer) -> Self {
        Self { distance, outer, keys: Table::default(), expiries: Agenda::default() }
    }

    /// Takes one batch. Returns the watermark at which a row is to be let go. `last_time` is given when the
    /// input ends.
    pub fn run<M: Kind<Owned: Moment>>(
        &mut self,
        lefts: &[Side<K, M, L>],
        rights: &[Side<K, M, R>],
        watermark: Nanos,
        last_time: Option<Nanos>,
        emit: Emit<'_, L, R>,
    ) -> Flow<Option<Nanos>> {
        self.add(
            lefts,
            self.outer[0],
            |both| (&mut both.left, &mut both.right),
            |at, left, right| emit(at, (Some(L::lend(left)), Some(R::lend(right)))),
        )?;
        self.add(
            rights,
            self.outer[1],
            |both| (&mut both.right, &mut both.left),
            |at, right, left| emit(at, (Some(L::lend(left)), Some(R::lend(right)))),
        )?;
        self.expire(watermark, last_time, emit)?;
        Ok(self.expiries.next())
    }

    /// Puts back a row of a snapshot. Those of one queue come in order.
    #[cfg(feature = "checkpoint")]
    pub fn restore<Own: Kind>(
        &mut self,
        key: &Option<K::Owned>,
        row: Waiting<Own>,
        queue: impl FnOnce(&mut Queues<L, R>) -> &mut Queue<Own>,
    ) {
        let both = self.keys.entry(Opt::<K>::probe(Opt::<K>::lend(key), &[]), Queues::new);
        let expiry = Self::expiry(self.distance, row.time);
        if both.lists(expiry) {
            self.expiries.add(expiry, key.clone());
        }
        queue(both).push_back(row);
    }

    /// The time from which a row cannot pair with one of `time`.
    pub fn out_of_reach(&self, time: Nanos) -> Nanos {
        Self::expiry(self.distance, time)
    }

    /// The first watermark at which no timely row can pair with one of this time.
    fn expiry(distance: Nanos, time: Nanos) -> Nanos {
        if distance == Nanos::MAX { distance } else { time.saturating_add(distance + 1) }
    }

    fn add<M: Kind<Owned: Moment>, Own: Kind, Other: Kind>(
        &mut self,
        sides: &[Side<K, M, Own>],
        is_outer: bool,
        queues: impl Fn(&mut Queues<L, R>) -> (&mut Queue<Own>, &mut Queue<Other>),
        mut pair: impl FnMut(Span, &Own::Owned, &Other::Owned) -> Flow,
    ) -> Flow {
        let mut unsorted = Table::<Opt<K>, ()>::default();
        for (key, (moment, row)) in
            sides.iter().flat_map(Side::rows).filter(|(key, _)| is_outer || key.is_some())
        {
            let time = M::own(moment).span().start;
            let expiry = Self::expiry(self.distance, time);
            let mut new = Waiting { time, row: Own::own(row), is_paired: false };
            let both = self.keys.entry(key.as_ref().map(|key| key.probe()), Queues::new);
            // A row that stays to the end, and does not come out then, needs no place on the agenda.
            let has_fate = is_outer || expiry < Nanos::MAX;
            if has_fate && both.lists(expiry) {
                self.expiries.add(expiry, key.as_ref().map(|key| K::own(key.view())));
            }
            let (own, others) = queues(both);
            if key.is_some() {
                let first = others.partition_point(|other| other.time < before(time, self.distance));
                for other in others.range_mut(first..).take_while(|other| other.time < expiry) {
                    (new.is_paired, other.is_paired) = (true, true);
                    pair(instant(time.max(other.time)), &new.row, &other.row)?;
                }
            }
            // No row is looked for on this side until all are in. One that is far out of order waits for a sort.
            let later = own.iter().rev().take(NEARLY_IN_ORDER).take_while(|it| it.time > time).count();
            own.insert(own.len() - later, new);
            if later == NEARLY_IN_ORDER {
                unsorted.entry(key.as_ref().map(|key| key.probe()), || ());
            }
        }
        unsorted.drain(|key, ()| {
            let both = self.keys.get_mut(key.probe()).expect("the key has rows");
            Ok(queues(both).0.make_contiguous().sort_by_key(|waiting| waiting.time))
        })
    }

    fn expire(&mut self, watermark: Nanos, last_time: Option<Nanos>, emit: Emit<'_, L, R>) -> Flow {
        let expiry = |time| Self::expiry(self.distance, time);
        while let Some((listed, key)) = self.expiries.take_due(watermark) {
            let bucket = self.keys.find(Opt::<K>::probe(Opt::<K>::lend(&key), &[]));
            let Some(bucket) = bucket.filter(|&bucket| self.keys.value(bucket).listed == Some(listed)) else {
                continue;
            };
            let Queues { left, right, listed } = self.keys.value_mut(bucket);
            // A row without a partner counts as happening when its last chance passes. With no limit to
            // the distance that is the end of the input; windows around its own time may have fired long ago.
            let at = |time: Nanos| match (expiry(time), last_time) {
                (Nanos::MAX, Some(last_time)) => instant(time.max(last_time)),
                (expiry, _) => instant(expiry - 1),
            };
            while let Some(gone) = left.pop_front_if(|first| expiry(first.time) <= watermark) {
                if self.outer[0] && !gone.is_paired {
                    emit(at(gone.time), (Some(L::lend(&gone.row)), None))?;
                }
            }
            while let Some(gone) = right.pop_front_if(|first| expiry(first.time) <= watermark) {
                if self.outer[1] && !gone.is_paired {
                    emit(at(gone.time), (None, Some(R::lend(&gone.row))))?;
                }
            }
            *listed = left
                .front()
                .map(|it| it.time)
                .into_iter()
                .chain(right.front().map(|it| it.time))
                .min()
                .map(expiry);
            match *listed {
                Some(next) => self.expiries.add(next, key),
                None => drop(self.keys.remove(bucket)),
            }
        }
        Ok(())
    }
}
