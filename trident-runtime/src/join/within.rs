//! `within`: pairs rows that are at most a distance apart in time. A pair comes out when its second row comes,
//! with the later of their times; a row is kept until no timely row can be near it.

use super::queue::{Queue, Shelf, Waiting};
use super::side::Side;
use super::slots::{KEYLESS, Slot, Slots};
use super::{Outer, Pair};
use crate::fault::Flow;
use crate::field::{KeyKind, Kind, Opt};
use crate::table::{Agenda, StoredKey};
use crate::time::{Moment, Nanos, Span};

/// How many rows before its turn a row's queues are fetched.
const AHEAD: usize = 12;

pub(super) struct Queues<L: Kind, R: Kind> {
    pub(super) left: Queue<L>,
    pub(super) right: Queue<R>,
    /// When the agenda next has this key. An entry there for another time is stale.
    listed: Option<Nanos>,
}

impl<L: Kind, R: Kind> Default for Queues<L, R> {
    fn default() -> Self {
        Self { left: Queue::new(), right: Queue::new(), listed: None }
    }
}

impl<L: Kind, R: Kind> Queues<L, R> {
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
    pub(super) keys: Slots<K, Queues<L, R>>,
    pub(super) shelves: (Shelf<L>, Shelf<R>),
    /// Each key, at the watermark that lets its oldest row go.
    expiries: Agenda<Option<K::Owned>>,
    /// Room for the slots of a parcel's rows.
    found: Vec<Slot>,
}

type Emit<'e, L, R> = &'e mut dyn FnMut(Span, Pair<'_, L, R>) -> Flow;

fn instant(time: Nanos) -> Span {
    Span { start: time, end: time.saturating_add(1) }
}

impl<K: KeyKind, L: Kind, R: Kind> Within<K, L, R> {
    pub fn new(distance: Nanos, outer: Outer) -> Self {
        Self {
            distance,
            outer,
            keys: Slots::new(),
            shelves: Default::default(),
            expiries: Agenda::default(),
            found: Vec::new(),
        }
    }

    /// How many keys have rows that wait. `None` counts as one.
    pub fn keys(&self) -> usize {
        let Queues { left, right, .. } = &self.keys[KEYLESS];
        self.keys.len() + usize::from(left.rows().len() + right.rows().len() > 0)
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
        let (mut left_shelf, mut right_shelf) = std::mem::take(&mut self.shelves);
        self.add(
            lefts,
            self.outer[0],
            Nanos::MIN,
            (&mut left_shelf, &right_shelf),
            |both| (&mut both.left, &mut both.right),
            |at, left, right| emit(at, (Some(left), Some(right))),
        )?;
        self.add(
            rights,
            self.outer[1],
            // The batch's left rows are all in, so a right row that expires with it has met its last partner.
            if self.outer[1] { Nanos::MIN } else { watermark },
            (&mut right_shelf, &left_shelf),
            |both| (&mut both.right, &mut both.left),
            |at, right, left| emit(at, (Some(left), Some(right))),
        )?;
        self.shelves = (left_shelf, right_shelf);
        self.expire(watermark, last_time, emit)?;
        Self::tidy(&mut self.keys, &mut self.shelves.0, |both| &mut both.left);
        Self::tidy(&mut self.keys, &mut self.shelves.1, |both| &mut both.right);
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
        let slot = self.keys.entry(Opt::<K>::probe(Opt::<K>::lend(key), &[]));
        let (both, expiry) = (&mut self.keys[slot], Self::expiry(self.distance, row.time));
        if both.lists(expiry) {
            self.expiries.add(expiry, key.clone());
        }
        queue(both).add(row);
    }

    /// The time from which a row cannot pair with one of `time`.
    pub fn out_of_reach(&self, time: Nanos) -> Nanos {
        Self::expiry(self.distance, time)
    }

    /// The first watermark at which no timely row can pair with one of this time.
    fn expiry(distance: Nanos, time: Nanos) -> Nanos {
        if distance == Nanos::MAX { distance } else { time.saturating_add(distance + 1) }
    }

    /// Pairs the rows of one side, and keeps those that expire after `passed`.
    #[inline(never)]
    fn add<M: Kind<Owned: Moment>, Own: Kind, Other: Kind>(
        &mut self,
        sides: &[Side<K, M, Own>],
        is_outer: bool,
        passed: Nanos,
        (shelf, other_shelf): (&mut Shelf<Own>, &Shelf<Other>),
        queues: impl Fn(&mut Queues<L, R>) -> (&mut Queue<Own>, &mut Queue<Other>),
        mut pair: impl for<'a> FnMut(Span, Own::View<'a>, Other::View<'a>) -> Flow,
    ) -> Flow {
        let (mut found, mut unsorted) = (std::mem::take(&mut self.found), Vec::new());
        let reach = if self.distance == Nanos::MAX { u64::MAX } else { self.distance.unsigned_abs() };
        // The rows from this time on expire after `passed`.
        let first_kept = (passed < Nanos::MAX).then(|| passed.saturating_sub_unsigned(reach));
        let mut keep =
            |this: &mut Self, slot, key: Option<StoredKey<'_, K>>, time, row: Own::View<'_>, is_paired| {
                let slot =
                    if slot == KEYLESS { this.keys.entry(key.as_ref().map(StoredKey::probe)) } else { slot };
                let (both, expiry) = (&mut this.keys[slot], Self::expiry(this.distance, time));
                // A row that stays to the end, and does not come out then, needs no place on the agenda.
                if (is_outer || expiry < Nanos::MAX) && both.lists(expiry) {
                    this.expiries.add(expiry, key.map(|key| K::own(key.view())));
                }
                // No row is looked for on this side until all are in, so the sort can wait.
                if !queues(both).0.add(Waiting { time, row: shelf.put(row), is_paired }) {
                    unsorted.push(slot);
                }
            };
        for Side { keyed, keyless } in sides {
            // A key that is new since then has no rows on the other side.
            self.keys.find_all(keyed, &mut found);
            for (index, &slot) in found.iter().enumerate() {
                found.get(index + AHEAD).inspect(|&&later| self.keys.expect(later));
                let (moment, row) = keyed.rest(index);
                let (time, mut is_paired) = (M::own(moment).span().start, false);
                if slot != KEYLESS {
                    let others = queues(&mut self.keys[slot]).1.since(time.saturating_sub_unsigned(reach));
                    let last = time.saturating_add_unsigned(reach);
                    for other in others.iter_mut().take_while(|other| other.time <= last) {
                        (is_paired, other.is_paired) = (true, true);
                        pair(instant(time.max(other.time)), keyed.rest(index).1, other_shelf.get(other))?;
                    }
                }
                if first_kept.is_some_and(|first| first <= time) {
                    keep(self, slot, Some(keyed.key(index)), time, row, is_paired);
                }
            }
            for (moment, row) in keyless.rows().filter(|_| is_outer) {
                keep(self, KEYLESS, None, M::own(moment).span().start, row, false);
            }
        }
        self.found = found;
        unsorted.sort_unstable();
        unsorted.dedup();
        Ok(unsorted.into_iter().for_each(|slot| queues(&mut self.keys[slot]).0.sort()))
    }

    /// Lets go of the text of rows that have left.
    fn tidy<Own: Kind>(
        keys: &mut Slots<K, Queues<L, R>>,
        shelf: &mut Shelf<Own>,
        queue: fn(&mut Queues<L, R>) -> &mut Queue<Own>,
    ) {
        if shelf.is_mostly_gone(keys.len()) {
            let old = std::mem::take(shelf);
            keys.for_each(|both| queue(both).move_rows(&old, shelf));
        }
    }

    fn expire(&mut self, watermark: Nanos, last_time: Option<Nanos>, emit: Emit<'_, L, R>) -> Flow {
        let expiry = |time| Self::expiry(self.distance, time);
        while let Some((listed, key)) = self.expiries.take_due(watermark) {
            let probe = Opt::<K>::probe(Opt::<K>::lend(&key), &[]);
            let Some(slot) = self.keys.find(probe).filter(|&slot| self.keys[slot].listed == Some(listed))
            else {
                continue;
            };
            let Queues { left, right, listed } = &mut self.keys[slot];
            // A row without a partner counts as happening when its last chance passes. With no limit to
            // the distance that is the end of the input; windows around its own time may have fired long ago.
            let at = |time: Nanos| match (expiry(time), last_time) {
                (Nanos::MAX, Some(last_time)) => instant(time.max(last_time)),
                (expiry, _) => instant(expiry - 1),
            };
            let is_due = |time| expiry(time) <= watermark;
            let alone = |time, row: L::View<'_>| emit(at(time), (Some(row), None));
            left.expire(&mut self.shelves.0, is_due, self.outer[0].then_some(alone))?;
            let alone = |time, row: R::View<'_>| emit(at(time), (None, Some(row)));
            right.expire(&mut self.shelves.1, is_due, self.outer[1].then_some(alone))?;
            let oldest = [left.rows().first().map(|it| it.time), right.rows().first().map(|it| it.time)];
            *listed = oldest.into_iter().flatten().min().map(expiry);
            match *listed {
                Some(next) => self.expiries.add(next, key),
                None => self.keys.remove(probe),
            }
        }
        Ok(())
    }
}
