//! A graph from its start to its last `cleanup`, with the graphs of its DRPC functions beside it.

use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::thread::Builder;

use super::graph::Graph;
use super::jobs::Jobs;
use super::lookups::order_lookups;
use super::part::Step;
use super::readers::{ReaderState, Readers};
#[cfg(feature = "checkpoint")]
use super::recovery::resume_keepers;
use super::schedule::{Failure, Schedule};
#[cfg(feature = "checkpoint")]
use super::storing::Storing;
use super::threads;
use crate::error::{Error, Result};
use crate::fault::contain;
use crate::observe::{Monitor, trace};
use crate::report::Report;

impl Graph<'_> {
    /// Runs until the input has ended or something has failed. No thread outlives the call.
    pub fn run(mut self) -> Result<Report> {
        let (run, mut started) = (self.run.clone(), self.launch.started.take());
        let mut functions = std::mem::take(&mut self.functions);
        let batches = std::thread::scope(|scope| {
            let mut serving = Vec::new();
            // Calls are answered only from states that have been recovered.
            let batches = self.run_alone(&mut || {
                let (opened, have_opened) = crossbeam_channel::unbounded();
                serving.extend(functions.drain(..).map(|function| {
                    let mut opened = Some(opened.clone());
                    Builder::new().name("trident-drpc".into()).spawn_scoped(scope, move || {
                        function.run.control.employ_this_thread();
                        function.run_alone(&mut || _ = opened.take().map(|opened| opened.send(())))
                    })
                }));
                drop(opened);
                if have_opened.iter().count() < serving.len() {
                    return run.control.stop();
                }
                trace!(info, "the topology has started");
                _ = started.take().map(|started| started.send(()));
            });
            if batches.is_err() {
                run.control.stop();
            }
            let served = serving.into_iter().map(|thread| {
                thread.map_err(Error::new)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            served.fold(batches, |batches, served| batches.and_then(|batches| served.map(|_| batches)))
        });
        // If any are left, the start has failed, and that is the error to report.
        functions.iter_mut().for_each(|function| _ = function.close());

        #[cfg(feature = "cluster")]
        if let Some(membership) = &run.cluster {
            membership.leave(batches.as_ref().err().cloned(), &run).map_or(Ok(()), Err)?;
        }
        let batches = batches?;
        let elapsed = *run.gauges.ended.get_or_init(|| run.running().started.elapsed());
        let metrics = Monitor(run.gauges.clone()).metrics();
        let (rows, late) = (run.rows.load(Ordering::Relaxed), run.late.load(Ordering::Relaxed));
        Ok(Report { batches, rows, late, retries: metrics.retries, elapsed, metrics })
    }

    /// Returns the number of batches of input that were committed.
    fn run_alone(mut self, announce: &mut dyn FnMut()) -> Result<u64> {
        let driven = match self.fault.take() {
            Some(fault) => Err(Failure::outside_batches(fault)),
            None => self.drive(announce),
        };
        let closed = self.close();
        driven.and_then(|batches| closed.map(|()| batches)).map_err(|it| self.run.failure(it.fault, it.batch))
    }

    fn drive(&mut self, announce: &mut dyn FnMut()) -> Result<u64, Failure> {
        self.order_queries();
        let (run, readers) = (&*self.run, std::mem::take(&mut self.readers));
        let mut states: Vec<_> =
            readers.iter().map(|(stage, it)| ReaderState::new(*stage, it.manner())).collect();
        order_lookups(&mut states, &self.lookups);
        let stages: Vec<_> = readers.iter().map(|&(stage, _)| stage).collect();
        self.keepers.iter().for_each(|keeper| keeper.start(self.now, &stages));
        #[cfg(feature = "checkpoint")]
        run.ledger.iter().for_each(|ledger| resume_keepers(&self.keepers, &readers, ledger));

        #[cfg(feature = "cluster")]
        self.peering.start(&self.keepers);

        let mut publishers = std::mem::take(&mut self.publishers);
        let gauges = self.calls.is_none().then(|| run.gauges.clone());
        if let Some(gauges) = gauges.clone() {
            let mut hook = self.launch.on_commit.take();
            publishers.push(Box::new(move |batch| {
                let commit = gauges.note_commit(batch);
                trace!(trace, "batch {batch} is committed after {:?}", commit.latency);
                hook.iter_mut().for_each(|hook| hook(commit));
            }));
        }
        #[cfg(feature = "checkpoint")]
        let storing = run.commits_apart().then(|| {
            let (publishers, couriers) =
                (std::mem::take(&mut publishers), std::mem::take(&mut self.couriers));
            Storing { run, publishers, couriers }
        });
        let (shapes, keepers) = (self.shapes.clone(), std::mem::take(&mut self.keepers));
        let states = Readers::new(if run.seat.leads() { states } else { Vec::new() });
        if states.are_cut_freely() && !self.needs_whole_batches && run.seat.processes == 1 {
            run.batch_scale.allow_rounds();
        }
        let schedule = Schedule::new(shapes, states, keepers, &self.launch.settings, run, gauges);
        let tasks =
            self.tasks.iter_mut().map(|stage| stage.iter_mut().map(|it| Mutex::new(&mut **it)).collect());
        let jobs = Jobs {
            places: schedule.places(),
            tasks: tasks.collect(),
            publishers: Mutex::new(publishers),
            calls: self.calls.as_deref(),
            run,
            locals: self.shapes.iter().map(|shape| shape.local.clone()).collect(),
            #[cfg(feature = "cluster")]
            peering: std::mem::take(&mut self.peering),
        };
        threads::drive(
            schedule,
            jobs,
            readers.into_iter().map(|(_, reader)| reader).collect(),
            #[cfg(feature = "checkpoint")]
            storing,
            announce,
        )
    }

    /// Closes and drops every task, and returns the first failure.
    fn close(&mut self) -> Result<(), Failure> {
        let mut result = Ok(());
        for (stage, tasks) in std::mem::take(&mut self.tasks).into_iter().enumerate() {
            let (place, local) = (self.shapes[stage].place, self.shapes[stage].local.clone());
            for (index, mut task) in local.zip(tasks) {
                let closed = contain(|| {
                    task.close(&Step::outside_batches(&self.run, self.now, stage, index, place.tasks))
                });
                let dropped = closed.and(contain(|| Ok(drop(task))));
                result =
                    result.and(dropped.map_err(|fault| Failure::outside_batches(fault.within(place.op))));
            }
        }
        result
    }
}
