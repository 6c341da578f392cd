//! `event_time`: tells timely rows from late ones.
//!
//! A row's verdict depends on the newest time before it, also in the slices of other tasks. So the operation
//! ends a stage: each task reports its slices' newest times, and judges its rows once all have reported.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Lateness, Nanos, Stamp, Timeline, before};
use crate::driver::graph::Place;
use crate::driver::part::{Part, Step, TaskPart};
use crate::exchange::{Mailbox, Outbox, Outlet, Parcel, Route};
use crate::fault::{Fault, Flow, within};
use crate::field::{Chunk, Copied, Kind};

/// A row with its time.
type Timed<T, R> = (Copied<Stamp<T>>, R);

/// One task's rows, as runs from one spout partition each.
pub struct Runs<T: 'static, R: Kind> {
    rows: Chunk<Timed<T, R>>,
    runs: Vec<Run>,
}

struct Run {
    partition: usize,
    /// The row that it ends before.
    end: usize,
    /// Whether its times never fall, so that its first and last rows speak for all.
    is_in_order: bool,
}

/// Judges the rows of one run, in order.
struct Judge {
    /// The times between which the next row is timely.
    earliest: Nanos,
    horizon: Nanos,
    delay: Nanos,
}

impl Judge {
    /// How many of these rows are timely, before the first that is not.
    #[inline(never)]
    fn count_timely<T, Rest>(&mut self, rows: &[(Stamp<T>, Rest)], are_in_order: bool) -> usize {
        let (mut earliest, horizon) = (self.earliest, self.horizon);
        if let (true, Some((first, _)), Some((last, _))) = (are_in_order, rows.first(), rows.last())
            && earliest <= first.0
            && last.0 <= horizon
        {
            return rows.len();
        }
        let is_timely = |&&(Stamp(time, _), _): &&(Stamp<T>, Rest)| {
            let is_timely = (earliest..=horizon).contains(&time);
            earliest = if is_timely { earliest.max(before(time, self.delay)) } else { earliest };
            is_timely
        };
        let count = rows.iter().take_while(is_timely).count();
        self.earliest = earliest;
        count
    }
}

impl<T, R: Kind> Default for Runs<T, R> {
    fn default() -> Self {
        Self { rows: Chunk::default(), runs: Vec::new() }
    }
}

impl<T, R: Kind> Parcel for Runs<T, R> {
    fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
    fn clear(&mut self) {
        self.rows.clear();
        self.runs.clear();
    }
}

/// The head of the stage after `event_time`.
pub struct EventTime<T: 'static, R: Kind> {
    mailbox: Arc<Mailbox<Runs<T, R>>>,
    timeline: Arc<Timeline>,
    input: usize,
    lateness: Lateness,
}

impl<T, R: Kind> Clone for EventTime<T, R> {
    fn clone(&self) -> Self {
        Self { mailbox: self.mailbox.clone(), timeline: self.timeline.clone(), ..*self }
    }
}

impl<T, R: Kind> EventTime<T, R> {
    pub fn new(
        place: Place,
        _: Timed<T, R>,
        timeline: &Arc<Timeline>,
        spout_stage: usize,
        lateness: Lateness,
    ) -> Self {
        let input = timeline.add_input(spout_stage, lateness);
        Self { mailbox: Mailbox::new(place, Route::Forward), timeline: timeline.clone(), input, lateness }
    }

    pub fn inlet(&self, _input: usize) -> StampingInlet<T, R> {
        StampingInlet(self.clone())
    }

    /// The latest time that a row of this batch may have.
    fn horizon(&self, step: &Step<'_>) -> Nanos {
        step.now.saturating_add(self.lateness.max_ahead)
    }

    /// Emits each row, and whether it is timely.
    #[inline(always)]
    pub fn run(
        &mut self,
        step: &Step<'_>,
        mut emit: impl FnMut(<Timed<T, R> as Kind>::View<'_>, bool, &[u8]) -> Flow,
    ) -> Flow {
        step.run.stage_gauge(step.stage).watermark.fetch_max(self.timeline.passed(step), Ordering::Relaxed);
        let (horizon, delay) = (self.horizon(step), self.lateness.max_delay);
        self.mailbox.take_each(
            step,
            #[inline(always)]
            |Runs { rows, runs }| {
                let (near, mut first, mut late) = (rows.text(), 0, 0);
                for &Run { partition, end, is_in_order } in &*runs {
                    let (newest, given) = self.timeline.before(step, (self.input, partition, step.rank));
                    let mut judge = Judge { earliest: given.max(before(newest, delay)), horizon, delay };
                    while first < end {
                        let timely =
                            first..first + judge.count_timely(&rows.cells()[first..end], is_in_order);
                        first = timely.end;
                        for row in rows.range(timely) {
                            emit(row, true, near)?;
                        }
                        if first < end {
                            emit(rows.get(first), false, near)?;
                            (first, late) = (first + 1, late + 1);
                        }
                    }
                }
                step.run.late.fetch_add(late, Ordering::Relaxed);
                Ok(())
            },
        )
    }
}

impl<T, R: Kind> Part for EventTime<T, R> {
    type Task = Self;

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self> {
        Ok(self.clone())
    }
}

impl<T, R: Kind> TaskPart for EventTime<T, R> {}

pub struct StampingInlet<T: 'static, R: Kind>(EventTime<T, R>);

impl<T, R: Kind> Part for StampingInlet<T, R> {
    type Task = Stamping<T, R>;

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self::Task> {
        let outbox = Outbox::new(self.0.mailbox.clone(), 0);
        Ok(Stamping { head: self.0.clone(), outbox, rows: Chunk::default() })
    }
}

/// The spout stage's side of `event_time`.
pub struct Stamping<T: 'static, R: Kind> {
    head: EventTime<T, R>,
    outbox: Outbox<Runs<T, R>>,
    /// The parcel's rows, while it is being filled.
    rows: Chunk<Timed<T, R>>,
}

impl<T, R: Kind> Stamping<T, R> {
    fn end_run(&mut self, step: &Step<'_>) -> Flow {
        let (runs, partition) = (&mut self.outbox.parcels[0].runs, step.block.get().partition);
        let times = self.rows.cells()[runs.last().map_or(0, |run| run.end)..].iter().map(|(time, _)| time.0);
        if times.len() == 0 {
            return Ok(());
        }
        let (is_in_order, horizon) = (times.clone().is_sorted(), self.head.horizon(step));
        let (oldest, newest) = if is_in_order {
            (
                times.clone().next().unwrap_or(Nanos::MAX),
                times.rev().find(|&time| time <= horizon).unwrap_or(Nanos::MIN),
            )
        } else {
            times.fold((Nanos::MAX, Nanos::MIN), |(oldest, newest), time| {
                (oldest.min(time), newest.max(if time <= horizon { time } else { Nanos::MIN }))
            })
        };
        if oldest == Nanos::MIN {
            return Err(Fault::new(
                "a row's time is before the year 1678, which is out of range; is its unit right?",
            ));
        }
        runs.push(Run { partition, end: self.rows.len(), is_in_order });
        self.head.timeline.report(step, (self.head.input, partition, step.rank), newest);
        Ok(())
    }
}

impl<T, R: Kind> Outlet<Timed<T, R>> for Stamping<T, R> {
    #[inline(always)]
    fn push(&mut self, row: <Timed<T, R> as Kind>::View<'_>, _near: &[u8]) -> Flow {
        Ok(self.rows.push(row))
    }
}

impl<T, R: Kind> TaskPart for Stamping<T, R> {
    fn end_block(&mut self, step: &Step<'_>) -> Flow {
        within(self.head.mailbox.place.op, || self.end_run(step))
    }

    fn flush(&mut self, step: &Step<'_>) -> Flow {
        self.end_block(step)?;
        std::mem::swap(&mut self.rows, &mut self.outbox.parcels[0].rows);
        self.outbox.flush(step)?;
        // The fresh parcel brings buffers that have grown already.
        std::mem::swap(&mut self.rows, &mut self.outbox.parcels[0].rows);
        Ok(())
    }
}
