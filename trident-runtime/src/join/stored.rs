//! Joins in a checkpoint. As with windows, the log is the input and how far time has come, and reading it back
//! runs the same code with the pairs dropped.

use super::queue::{Queue, Shelf, Waiting};
use super::side::Side;
use super::{Join, Kept, Pairing};
use crate::checkpoint::durable::{Durable, Keeping, Restoring, fields, unknown_record};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::checkpoint::fired_early;
use crate::checkpoint::manifest::Signature;
use crate::checkpoint::values::{Projection, Storable, StoredKind};
use crate::driver::part::Step;
use crate::fault::Flow;
use crate::field::{KeyKind, Kind, Opt};
use crate::time::{Fired, Moment, Nanos, Span, nanos};
use crate::window::Shape;

/// An optional key, a moment and a row, as they came in.
const LEFT: u8 = 1;
const RIGHT: u8 = 2;
/// A window, then a `LEFT` or `RIGHT` record for a row in it.
const IN_WINDOW: u8 = 3;
/// `LEFT` or `RIGHT`, an optional key, a time, whether the row has paired, and the row.
const WAITING: u8 = 4;
/// An optional key and a lookup's row.
const LATEST: u8 = 5;

impl<K: KeyKind + StoredKind, M: StoredKind, X: StoredKind> Side<K, M, X> {
    fn write(&self, window: Option<Span>, record: u8, out: &mut Encoder) -> Flow {
        self.rows().try_for_each(|(key, row)| {
            window.map_or(Ok(()), |window| IN_WINDOW.write(out).and(window.write(out)))?;
            record
                .write(out)
                .and(Opt::<K>::write(key.map(|key| key.view()), out))
                .and(<(M, X)>::write(row, out))
        })
    }

    fn read(&mut self, key: Option<K::Probe<'_>>, input: &mut Decoder<'_>, rows: &Projection) -> Flow {
        let row = (M::read(input)?, rows.read::<X>(input)?);
        Ok(self.push(key, <(M, X)>::lend(&row)))
    }
}

fn write_queue<K: StoredKind, X: StoredKind>(
    side: u8,
    key: Option<K::View<'_>>,
    (queue, shelf): (&Queue<X>, &Shelf<X>),
    out: &mut Encoder,
) -> Flow {
    queue.rows().iter().try_for_each(|waiting @ Waiting { time, is_paired, .. }| {
        WAITING.write(out).and(side.write(out)).and(Opt::<K>::write(key, out))?;
        time.write(out).and(is_paired.write(out)).and(X::write(shelf.get(waiting), out))
    })
}

fn read_waiting<X: StoredKind>(
    input: &mut Decoder<'_>,
    rows: &Projection,
    shelf: &mut Shelf<X>,
) -> Flow<Waiting<X>> {
    let (time, is_paired) = (Nanos::read(input)?, bool::read(input)?);
    Ok(Waiting { time, is_paired, row: shelf.put(X::lend(&rows.read::<X>(input)?)) })
}

impl<K, M, L, R> Durable for Join<K, M, L, R>
where
    K: KeyKind + StoredKind,
    M: StoredKind<Owned: Moment>,
    L: StoredKind,
    R: StoredKind,
{
    fn signature(&self, keeping: &Keeping) -> Signature {
        let operation = match (&self.pairing, self.outer) {
            (Pairing::Lookup(..), _) => "lookup",
            (_, [false, _]) => "join",
            (_, [true, false]) => "left_join",
            (_, [true, true]) => "outer_join",
        };
        let window = match self.pairing {
            Pairing::Batch(..) | Pairing::Lookup(..) => "none".to_owned(),
            Pairing::WholeInput(_) => "the whole input".to_owned(),
            Pairing::Windows([(shape, left), (_, right)], _) => {
                let of = |is_result| if is_result { "results" } else { "rows" };
                format!("{}, {} with {}", shape.describe(), of(left), of(right))
            }
            Pairing::Within(distance, _) => format!("within {}", Shape::seconds(nanos(distance))),
        };
        let left = if operation == "lookup" { Vec::new() } else { fields::<L>(keeping.rows[0]) };
        Signature { rows: vec![left, fields::<R>(keeping.rows[1])], ..keeping.signature::<K>(operation) }
            .with("window", window)
    }

    fn restore(&self, input: &mut Decoder<'_>, to: &mut Restoring<'_, Self>) -> Flow {
        let [left_rows, right_rows] = to.rows;
        let mut arrived: Vec<(Side<K, M, L>, Side<K, M, R>)> =
            to.tasks.iter().map(|_| Default::default()).collect();
        while !input.is_empty() {
            let record = u8::read(input)?;
            if record == Fired::RECORD {
                Fired::read(input, to.tasks.iter_mut().map(|task| &mut task.fired))?;
                continue;
            }
            let window = (record == IN_WINDOW).then(|| Span::read(input)).transpose()?;
            let side = if let IN_WINDOW | WAITING = record { u8::read(input)? } else { record };
            let owned = Opt::<K>::read(input)?;
            let key = Opt::<K>::probe(Opt::<K>::lend(&owned), &[]);
            let task = to.owner::<Opt<K>>(key);
            let (lefts, rights) = match (record, &mut to.tasks[task].kept, window) {
                (LEFT | RIGHT, ..) => &mut arrived[task],
                (IN_WINDOW, Kept::Windows(windows), Some(window)) => windows.open.entry(window).or_default(),
                (WAITING, Kept::Within(within), _) => {
                    if side == LEFT {
                        let row = read_waiting(input, left_rows, &mut within.shelves.0)?;
                        within.restore(&owned, row, |both| &mut both.left);
                    } else {
                        let row = read_waiting(input, right_rows, &mut within.shelves.1)?;
                        within.restore(&owned, row, |both| &mut both.right);
                    }
                    continue;
                }
                (LATEST, Kept::Latest(latest), _) => {
                    latest.insert(key.ok_or_else(unknown_record)?, right_rows.read::<R>(input)?);
                    continue;
                }
                _ => return Err(unknown_record()),
            };
            if side == LEFT {
                lefts.read(key, input, left_rows)?
            } else {
                rights.read(key, input, right_rows)?
            }
        }
        for (task, (lefts, rights)) in to.tasks.iter_mut().zip(arrived) {
            task.take(&[lefts], &[rights], Nanos::MIN, None, |_, _| Ok(()))?;
        }
        Ok(())
    }

    fn discard(&self, task: &mut Self) {
        task.kept = self.nothing_kept();
    }

    fn restored(&self, tasks: &mut [Self], _: &Step<'_>) -> Flow {
        tasks.iter_mut().try_for_each(|task| {
            task.timeline.iter().for_each(|(_, timeline)| timeline.resume_from(task.fired.watermark));
            task.take(&[], &[], task.fired.watermark, None, |_, _| Ok(()))
        })
    }

    fn admit(task: &Self, step: &Step<'_>) -> Flow {
        if task.fired.early == Nanos::MIN {
            return Ok(());
        }
        let admit = |moment: M::View<'_>| match M::own(moment).span().start < task.fired.early {
            true => Err(fired_early("a join")),
            false => Ok(()),
        };
        task.left.peek(step, |side| side.rows().try_for_each(|(_, (moment, _))| admit(moment)))?;
        task.right.peek(step, |side| side.rows().try_for_each(|(_, (moment, _))| admit(moment)))
    }

    fn needs_snapshot(task: &Self, step: &Step<'_>) -> bool {
        step.ending && task.fires_at_end()
    }

    fn log_input(task: &mut Self, step: &Step<'_>, out: &mut Encoder) -> Flow {
        if !matches!(task.kept, Kept::Latest(_)) {
            task.left.peek(step, |side| side.write(None, LEFT, out))?;
        }
        task.right.peek(step, |side| side.write(None, RIGHT, out))
    }

    fn log_changes(task: &mut Self, step: &Step<'_>, out: &mut Encoder) -> Flow {
        let Some((_, timeline)) = &task.timeline else { return Ok(()) };
        task.fired.write_if_moved(timeline.passed(step), out)
    }

    fn snapshot(task: &mut Self, step: &Step<'_>, out: &mut Encoder) -> Flow {
        task.timeline.iter().for_each(|(_, timeline)| task.fired.watermark = timeline.passed(step));
        task.fired.write(out)?;
        match &task.kept {
            Kept::Nothing => Ok(()),
            Kept::Everything(left, right) => left.write(None, LEFT, out).and(right.write(None, RIGHT, out)),
            Kept::Windows(windows) => windows.open.iter().try_for_each(|(&window, (left, right))| {
                left.write(Some(window), LEFT, out).and(right.write(Some(window), RIGHT, out))
            }),
            Kept::Within(within) => within.keys.iter().try_for_each(|(key, both)| {
                let key = key.map(|key| key.view());
                write_queue::<K, L>(LEFT, key, (&both.left, &within.shelves.0), out)?;
                write_queue::<K, R>(RIGHT, key, (&both.right, &within.shelves.1), out)
            }),
            Kept::Latest(latest) => latest.iter().try_for_each(|(key, row)| {
                LATEST.write(out).and(Opt::<K>::write(Some(key.view()), out)).and(R::write(R::lend(row), out))
            }),
        }
    }

    fn count(task: &Self) -> usize {
        task.kept.entries()
    }
}
