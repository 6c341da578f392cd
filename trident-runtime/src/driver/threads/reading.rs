//! The threads that read the spout partitions, and the start of a run, which opens those.
//!
//! Waking a thread takes longer than reading a block from memory. So while a reader answers at once, its thread
//! sleeps, and the worker that would have woken it reads in its place.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Crew, Line, Shared};
use crate::driver::jobs::THREAD_PREFIX;
use crate::driver::readers::{Order, Supply};
#[cfg(feature = "checkpoint")]
use crate::driver::storing::Storing;
use crate::fault::{Flow, OpId, contain, within};
use crate::spout::source::{Manner, Pump};
use crate::sync::lock;

/// How long a paused reader sleeps before it asks again, unless news wakes it.
const PAUSE: Duration = Duration::from_millis(20);
/// A read that takes longer is worth a thread, which lets it wait beside the jobs.
const QUICK: Duration = Duration::from_micros(400);

/// Where a reader is, for whichever thread serves it.
#[derive(Default)]
pub(super) struct Desk<'a> {
    reader: Mutex<Option<Box<dyn Reader<'a> + 'a>>>,
    is_quick: AtomicBool,
}

impl Desk<'_> {
    pub fn is_quick(&self) -> bool {
        self.is_quick.load(Ordering::Relaxed)
    }
}

/// A spout partition with its types erased.
pub(crate) trait Reader<'a>: Send {
    fn op(&self) -> OpId;
    fn manner(&self) -> Manner;
    /// Its partition's name in a checkpoint.
    #[cfg(feature = "checkpoint")]
    fn name(&self) -> String;
    /// The process that reads it.
    fn host(&self) -> usize;
    /// That is another process, so nothing more is called.
    fn cede(&mut self) {}
    fn check(&mut self, line: &Line<'_>) -> Flow;
    #[cfg(feature = "checkpoint")]
    fn resume(&mut self, spout: &str, position: Option<&str>, line: &Line<'_>) -> Flow;
    fn open(&mut self, line: &Line<'_>) -> Flow<Option<Pump<'a>>>;
    fn read(&mut self, line: &Line<'_>) -> Flow<Supply<'a>>;
    fn ack(&mut self, line: &Line<'_>) -> Flow;
    fn close(&mut self, line: &Line<'_>) -> Flow;
}

impl<'a> Shared<'_, 'a> {
    pub(super) fn start<'s>(
        &'s self,
        readers: Vec<Box<dyn Reader<'a> + 'a>>,
        #[cfg(feature = "checkpoint")] storing: Option<Storing<'s, 'a>>,
        crew: &mut Crew<'s, '_>,
    ) -> Flow {
        // All open before any reads, so that a spout that cannot start leaves the others unread.
        let mut opened = Vec::new();
        let mut result = Ok(());
        for (mut reader, line) in readers.into_iter().zip(&self.lines) {
            match contain(|| within(reader.op(), || reader.open(line))) {
                Ok(pump) => opened.push((reader, pump)),
                Err(fault) => {
                    result = Err(fault);
                    break;
                }
            }
        }
        #[cfg(feature = "checkpoint")]
        if let Some(storing) = storing {
            result = result.and_then(|()| self.start_store(storing, crew));
        }
        result = result.and_then(|()| self.start_timer(crew));
        for (index, (mut reader, pump)) in opened.into_iter().enumerate() {
            let op = reader.op();
            let is_here = reader.host() == self.run.seat.process;
            if result.is_err() || !is_here && !self.run.seat.leads() {
                let _ = contain(|| if is_here { reader.close(&self.lines[index]) } else { Ok(()) });
                continue;
            }
            result = crew.start(&self.thread_name(op), self.run, move |crew| {
                let pumping = pump.map_or(Ok(()), |pump| {
                    crew.start("trident-pump", self.run, move |crew| self.pump(op, pump, crew))
                });
                #[cfg(feature = "cluster")]
                if let Some(membership) = self.run.cluster.as_ref().filter(|_| !self.run.seat.leads()) {
                    return self.serve_reader(membership, index, reader, pumping);
                }
                self.read(index, reader, pumping, crew);
            });
        }
        result
    }

    fn pump<'s>(&'s self, op: OpId, mut pump: Pump<'a>, crew: &mut Crew<'s, '_>) {
        // Dropping the pump ends its spout, so a failure is recorded first and is not taken for the end.
        if let Err(fault) = contain(|| within(op, || Ok(pump()))) {
            self.update(crew, |schedule| schedule.fail_reading(fault));
        }
        if let Err(fault) = contain(|| within(op, || Ok(drop(pump)))) {
            self.update(crew, |schedule| schedule.fail_outside_batches(fault));
        }
    }

    fn read<'s>(
        &'s self,
        index: usize,
        reader: Box<dyn Reader<'a> + 'a>,
        started: Flow,
        crew: &mut Crew<'s, '_>,
    ) {
        let (op, line, desk) = (reader.op(), &self.lines[index], &self.desks[index]);
        // A worker that has served it may have left it paused, or never come back.
        let longest = if reader.manner().is_stored_input() { PAUSE } else { Duration::MAX };
        if let Err(fault) = started {
            self.update(crew, |schedule| schedule.fail_reading(fault));
        }
        *lock(&desk.reader) = Some(reader);
        loop {
            let order =
                self.serve(index, lock(&desk.reader).as_deref_mut().expect("it is there"), false, crew);
            match order {
                Order::Quit => break,
                Order::Pause => line.wait(PAUSE),
                _ => line.wait(longest),
            };
        }
        let mut reader = lock(&desk.reader).take().expect("it is there");
        desk.is_quick.store(false, Ordering::Relaxed);
        let closed = contain(|| within(op, || reader.close(line)));
        if let Err(fault) = closed.and(contain(|| within(op, || Ok(drop(reader))))) {
            self.update(crew, |schedule| schedule.fail_outside_batches(fault));
        }
    }

    /// Does on a worker what the reader's thread would, if that were woken.
    pub(super) fn read_on_worker<'s>(&'s self, index: usize, crew: &mut Crew<'s, '_>) {
        let order = self.desks[index]
            .reader
            .try_lock()
            .ok()
            .and_then(|mut reader| Some(self.serve(index, reader.as_deref_mut()?, true, crew)));
        if !matches!(order, Some(Order::Wait | Order::Pause)) {
            self.lines[index].alarm.ring();
        }
    }

    /// Obeys the schedule until the reader is to wait or quit; on a worker, also until a read has been slow.
    fn serve<'s>(
        &'s self,
        index: usize,
        reader: &mut (dyn Reader<'a> + 'a),
        is_on_worker: bool,
        crew: &mut Crew<'s, '_>,
    ) -> Order {
        let (op, line, manner, mut is_idle) = (reader.op(), &self.lines[index], reader.manner(), false);
        // While a batch is carried, a queue fills for the next. Workers that each took a few of its rows would do more
        // work in all, on the cores that its senders need. But no ack is to wait behind a later batch.
        let (carries_under_load, mut carries_briefly) = (manner.drains && !manner.acks, true);
        loop {
            let order = self.update(crew, |schedule| {
                line.halvings.store(schedule.readers.halvings(index), Ordering::Relaxed);
                schedule.order(index, self.run.control.is_stopping())
            });
            match order {
                Order::Read if self.run.control.is_stopping() && !manner.drains => {
                    self.update(crew, |schedule| schedule.supply(index, Supply::Ending(self.run.finish())));
                }
                Order::Read => {
                    let began = manner.is_stored_input().then(Instant::now);
                    let supply = contain(|| within(op, || reader.read(line)));
                    let was_idle = std::mem::replace(&mut is_idle, matches!(supply, Ok(Supply::Idle(_))));
                    let is_quick = !is_idle && began.is_some_and(|began| began.elapsed() < QUICK);
                    self.desks[index].is_quick.store(is_quick, Ordering::Relaxed);
                    match supply {
                        Ok(supply @ Supply::Offered(_))
                            if was_idle || carries_under_load && carries_briefly =>
                        {
                            let began = Instant::now();
                            self.carry(index, supply, crew);
                            carries_briefly = began.elapsed() < QUICK;
                        }
                        Ok(supply) => {
                            self.update(crew, |schedule| schedule.supply(index, supply));
                            carries_briefly = true;
                        }
                        Err(fault) => self.update(crew, |schedule| schedule.fail_reading(fault)),
                    }
                    if is_on_worker && !is_quick {
                        return Order::Read;
                    }
                }
                Order::Ack => {
                    if let Err(fault) = contain(|| within(op, || reader.ack(line))) {
                        self.update(crew, |schedule| schedule.fail_outside_batches(fault));
                        return Order::Quit;
                    }
                }
                order => return order,
            }
        }
    }

    fn thread_name(&self, spout: OpId) -> String {
        format!(
            "{THREAD_PREFIX}{}",
            self.run.gauges.sketch.operations[spout].name.as_deref().unwrap_or_default()
        )
    }
}
