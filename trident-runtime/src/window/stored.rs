//! Open windows in a checkpoint. Their log is their input, as it came from the exchange, and how far they have
//! fired; reading it back runs the same code with the results dropped. Only a snapshot knows each store's layout.

use std::collections::VecDeque;

use super::counts::{Counter, Recent};
use super::fifo::Fifo;
use super::segments::Item;
use super::sessions::{Body, Session};
use super::sliding::Visits;
use super::{Grid, Shape, Stores, Windowed, WindowedTask};
use crate::aggregate::Agg;
use crate::checkpoint::durable::{Durable, Keeping, Restoring, unknown_record};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::checkpoint::fired_early;
use crate::checkpoint::manifest::Signature;
use crate::checkpoint::values::{Projection, Storable, StoredAgg, StoredKind};
use crate::driver::part::Step;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind};
use crate::operator::scoped_signature;
use crate::table::{KeyedRows, StoredKey};
use crate::time::{Fired, Moment, Nanos, Span};

/// The pane or time of the rows and accumulators that follow in this entry.
const AT: u8 = 1;
/// A key and a row.
const ROW: u8 = 2;
/// A key and the accumulator of some rows.
const ACC: u8 = 3;
/// A key and one piece of what a store keeps for it.
const KEPT: u8 = 4;

impl Shape {
    pub(crate) fn seconds(length: Nanos) -> String {
        format!("{}.{:09} s", length / 1_000_000_000, length % 1_000_000_000).replace(".000000000", "")
    }

    pub(crate) fn describe(self) -> String {
        let length = Self::seconds;
        match self {
            Self::Time(Grid { size, slide }) => format!("{} every {}", length(size), length(slide)),
            Self::Rows(Grid { size, slide }) => format!("{size} rows every {slide}"),
            Self::Session { gap } => format!("sessions with a gap of {}", length(gap)),
        }
    }
}

impl<M: Kind<Owned: Moment>, K: KeyKind + StoredKind, A: StoredAgg<In: StoredKind>> Durable
    for Windowed<M, K, A>
{
    fn signature(&self, keeping: &Keeping) -> Signature {
        let (_, shape) = self.windows.shape.expect("windows that have closed keep nothing");
        let layout = match shape {
            Shape::Time(grid) | Shape::Rows(grid) if !grid.tumbles() && A::MERGES => "partial results",
            Shape::Session { .. } if A::COMMUTES => "partial results",
            _ => "results or rows",
        };
        scoped_signature::<K, A>(keeping, &self.agg, self.mailbox.route, self.mailbox.place.tasks)
            .with("window", shape.describe())
            .with("way of keeping windows", layout)
    }

    fn restore(&self, input: &mut Decoder<'_>, to: &mut Restoring<'_, Self::Task>) -> Flow {
        let (agg, rows) = (&*self.agg, &to.rows[0]);
        let (mut at, mut keys) = (Span::default(), KeyedRows::<K, ()>::default());
        while !input.is_empty() {
            match u8::read(input)? {
                AT => at = Span::read(input)?,
                Fired::RECORD => Fired::read(input, to.tasks.iter_mut().map(|task| &mut task.fired))?,
                record => {
                    keys.clear();
                    keys.push(K::probe(K::lend(&K::read(input)?), &[]), ());
                    let key = keys.key(0);
                    let store = &mut to.task::<K>(self.mailbox.route, key.probe()).store;
                    match record {
                        ROW => {
                            let row = rows.read::<A::In>(input)?;
                            store.as_dyn().add(agg, at, key, A::In::lend(&row), &mut |_, _, _| Ok(()))?;
                        }
                        ACC => store.as_dyn().merge(agg, at, key, agg.read(input, rows)?)?,
                        KEPT => store.read(agg, key, input, rows)?,
                        _ => return Err(unknown_record()),
                    }
                }
            }
        }
        Ok(())
    }

    fn discard(&self, task: &mut Self::Task) {
        task.store = Stores::new(&self.windows);
    }

    /// No timely row belongs to a window that has fired, so firing once, at the end, gives the same.
    fn restored(&self, tasks: &mut [Self::Task], _: &Step<'_>) -> Flow {
        for task in tasks {
            let next = task.store.as_dyn().fire(&self.agg, task.fired.watermark, &mut |_, _, _| Ok(()))?;
            if let Some((wish, timeline)) = &task.timeline {
                wish.set(next);
                timeline.resume_from(task.fired.watermark);
            }
        }
        Ok(())
    }

    fn admit(task: &Self::Task, step: &Step<'_>) -> Flow {
        if task.fired.early == Nanos::MIN {
            return Ok(());
        }
        task.mailbox.peek(step, |parcel| match parcel.earliest() < task.fired.early {
            true => Err(fired_early("a window")),
            false => Ok(()),
        })
    }

    fn needs_snapshot(_: &Self::Task, step: &Step<'_>) -> bool {
        step.ending
    }

    fn log_input(task: &mut Self::Task, step: &Step<'_>, out: &mut Encoder) -> Flow {
        let mut last = None;
        task.mailbox.peek(step, |parcel| {
            parcel.each(|at, key, item| {
                if last.replace(at) != Some(at) {
                    AT.write(out).and(at.write(out))?;
                }
                match item {
                    Item::Row(row) => {
                        ROW.write(out).and(K::write(key.view(), out)).and(A::In::write(row, out))
                    }
                    Item::Acc(acc) => ACC.write(out).and(K::write(key.view(), out)).and(A::write(acc, out)),
                }
            })
        })
    }

    fn log_changes(task: &mut Self::Task, step: &Step<'_>, out: &mut Encoder) -> Flow {
        let Some((_, timeline)) = &task.timeline else { return Ok(()) };
        task.fired.write_if_moved(timeline.passed(step), out)
    }

    fn snapshot(task: &mut WindowedTask<M, K, A>, step: &Step<'_>, out: &mut Encoder) -> Flow {
        task.timeline.iter().for_each(|(_, timeline)| task.fired.watermark = timeline.passed(step));
        task.fired.write(out).and(task.store.write(out))
    }

    fn count(task: &Self::Task) -> usize {
        task.store.entries()
    }
}

impl<K: KeyKind + StoredKind, A: StoredAgg<In: StoredKind>> Stores<K, A> {
    fn write(&self, out: &mut Encoder) -> Flow {
        let begin =
            |key: &StoredKey<'_, K>, out: &mut Encoder| KEPT.write(out).and(K::write(key.view(), out));
        let write_row = |row, out: &mut Encoder| A::In::write(A::In::lend(row), out);
        match self {
            Self::Spans(spans) => {
                for (window, table) in &spans.open {
                    for (key, acc) in table.iter() {
                        begin(&key, out).and(window.write(out)).and(A::write(acc, out))?;
                    }
                }
            }
            Self::Sliding(sliding) => {
                for (key, fifo) in sliding.keys.iter() {
                    begin(&key, out).and(Some(sliding.next).write(out)).and(write_fifo::<A>(fifo, out))?;
                }
                for (pane, table) in &sliding.open {
                    for (key, Visits { earlier, latest }) in table.iter() {
                        begin(&key, out).and(None::<Span>.write(out)).and(pane.write(out))?;
                        let visits = earlier.iter().chain([latest]);
                        out.list(visits, |(visit, acc), out| visit.write(out).and(A::write(acc, out)))?;
                    }
                }
            }
            Self::Sessions(store) => {
                for (key, sessions) in store.keys.iter() {
                    for Session { span, id, body } in sessions {
                        begin(&key, out).and(span.write(out)).and(id.write(out))?;
                        match body {
                            Body::Acc(acc) => A::write(acc, out)?,
                            Body::Rows(rows) => {
                                out.list(rows, |(arrival, row), out| {
                                    arrival.write(out).and(write_row(row, out))
                                })?;
                            }
                        }
                    }
                }
            }
            Self::Counts(counts) => {
                for (key, Counter { seen, has_fired_early, recent }) in counts.keys.iter() {
                    begin(&key, out).and(seen.write(out)).and(has_fired_early.write(out))?;
                    match recent {
                        Recent::Tumbling(acc) => A::write(acc, out)?,
                        Recent::Merging(fifo) => write_fifo::<A>(fifo, out)?,
                        Recent::Rows(rows) => out.list(rows, write_row)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// Reads one record of [`Stores::write`], from after its key.
    fn read(&mut self, agg: &A, key: StoredKey<'_, K>, input: &mut Decoder<'_>, rows: &Projection) -> Flow {
        match self {
            Self::Spans(spans) => {
                spans.open.entry(Span::read(input)?).or_default().insert(key.probe(), agg.read(input, rows)?);
            }
            Self::Sliding(sliding) => {
                // Later visits have to sort after those of every task that this one takes keys from.
                let last_visit = &mut sliding.visit.1;
                if let Some(next) = Storable::read(input)? {
                    let fifo = sliding.keys.entry(key.probe(), Fifo::default);
                    read_fifo(agg, fifo, input, rows)?;
                    *last_visit = fifo.items.iter().map(|item| item.arrival).fold(*last_visit, u64::max);
                    sliding.next = next;
                } else {
                    let (pane, mut earlier) = (Nanos::read(input)?, Vec::new());
                    input.list(|input| Ok(earlier.push((u64::read(input)?, agg.read(input, rows)?))))?;
                    let latest = earlier.pop().ok_or_else(unknown_record)?;
                    *last_visit = latest.0.max(*last_visit);
                    sliding.open.entry(pane).or_default().insert(key.probe(), Visits { earlier, latest });
                }
                sliding.visit.0 = Nanos::MIN;
            }
            Self::Sessions(store) => {
                let (span, id) = (Span::read(input)?, u64::read(input)?);
                let mut kept = Vec::new();
                if !A::COMMUTES {
                    input.list(|input| Ok(kept.push((u64::read(input)?, rows.read::<A::In>(input)?))))?;
                }
                store.arrivals =
                    kept.iter().map(|&(arrival, _)| arrival).fold(store.arrivals.max(id), u64::max);
                let body = if A::COMMUTES { Body::Acc(agg.read(input, rows)?) } else { Body::Rows(kept) };
                store.keys.entry(key.probe(), VecDeque::new).push_back(Session { span, id, body });
                store.ends.add(span.end, (K::own(key.view()), id));
            }
            Self::Counts(counts) => {
                let counter = counts.keys.entry(key.probe(), || Counter::new(agg, counts.grid));
                (counter.seen, counter.has_fired_early) = (Storable::read(input)?, Storable::read(input)?);
                match &mut counter.recent {
                    Recent::Tumbling(acc) => *acc = agg.read(input, rows)?,
                    Recent::Merging(fifo) => read_fifo(agg, fifo, input, rows)?,
                    Recent::Rows(kept) => {
                        input.list(|input| Ok(kept.push_back(rows.read::<A::In>(input)?)))?
                    }
                }
            }
        }
        Ok(())
    }
}

fn write_fifo<A: StoredAgg>(fifo: &Fifo<A::Acc>, out: &mut Encoder) -> Flow {
    out.list(&*fifo.items, |item, out| {
        item.position.write(out).and(item.arrival.write(out)).and(A::write(&item.acc, out))
    })
}

fn read_fifo<A: StoredAgg>(
    agg: &A,
    fifo: &mut Fifo<<A as Agg>::Acc>,
    input: &mut Decoder<'_>,
    rows: &Projection,
) -> Flow {
    input.list(|input| fifo.push(agg, i64::read(input)?, u64::read(input)?, agg.read(input, rows)?))
}
