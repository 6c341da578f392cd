//! The threads that read the spout partitions, and the start of a run, which opens those.

use std::time::Duration;

use super::{Crew, Line, Shared};
use crate::driver::jobs::THREAD_PREFIX;
use crate::driver::readers::{Order, Supply};
use crate::driver::storing::Storing;
use crate::fault::{Flow, OpId, contain, within};
use crate::spout::source::{Manner, Pump};

/// How long a paused reader sleeps before it asks again, unless a commit wakes it.
const PAUSE: Duration = Duration::from_millis(20);

/// A spout partition with its types erased.
pub(crate) trait Reader<'a>: Send {
    fn op(&self) -> OpId;
    fn manner(&self) -> Manner;
    /// Its partition's name in a checkpoint.
    fn name(&self) -> String;
    /// The process that reads it.
    fn host(&self) -> usize;
    /// That is another process, so nothing more is called.
    fn cede(&mut self) {}
    fn check(&mut self, line: &Line<'_>) -> Flow;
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
        storing: Option<Storing<'s, 'a>>,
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
        result = result
            .and_then(|()| storing.map_or(Ok(()), |storing| self.start_store(storing, crew)))
            .and_then(|()| self.start_timer(crew));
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
        mut reader: Box<dyn Reader<'a> + 'a>,
        mut result: Flow,
        crew: &mut Crew<'s, '_>,
    ) {
        let (op, line, mut is_idle) = (reader.op(), &self.lines[index], false);
        loop {
            if let Err(fault) = std::mem::replace(&mut result, Ok(())) {
                self.update(crew, |schedule| schedule.fail_reading(fault));
            }
            let order = self.update(crew, |schedule| schedule.order(index, self.run.control.is_stopping()));
            match order {
                Order::Read if self.run.control.is_stopping() && !reader.manner().drains => {
                    self.update(crew, |schedule| schedule.supply(index, Supply::Ending(self.run.finish())));
                }
                Order::Read => {
                    let supply = contain(|| within(op, || reader.read(line)));
                    let carries = std::mem::replace(&mut is_idle, matches!(supply, Ok(Supply::Idle(_))));
                    result = supply.map(|supply| match supply {
                        Supply::Offered(_) if carries => self.carry(index, supply, crew),
                        _ => self.update(crew, |schedule| schedule.supply(index, supply)),
                    });
                }
                Order::Ack => {
                    if let Err(fault) = contain(|| within(op, || reader.ack(line))) {
                        self.update(crew, |schedule| schedule.fail_outside_batches(fault));
                        break;
                    }
                }
                Order::Wait => _ = line.wait(Duration::MAX),
                Order::Pause => _ = line.wait(PAUSE),
                Order::Quit => break,
            }
        }
        let closed = contain(|| within(op, || reader.close(line)));
        if let Err(fault) = closed.and(contain(|| within(op, || Ok(drop(reader))))) {
            self.update(crew, |schedule| schedule.fail_outside_batches(fault));
        }
    }

    fn thread_name(&self, spout: OpId) -> String {
        format!(
            "{THREAD_PREFIX}{}",
            self.run.gauges.sketch.operations[spout].name.as_deref().unwrap_or_default()
        )
    }
}
