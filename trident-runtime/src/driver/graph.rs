//! The graph that generated code builds, and its life from the first `prepare` to the last `cleanup`.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::control::Run;
use super::keeper::Keeper;
use super::layout::Layout;
use super::part::{Assembled, Hooks, Part, Publisher, Step, Task};
use super::readers::{ReaderState, Readers};
use super::recovery::{check_spouts, resume_spouts, start_keepers};
use super::schedule::{Failure, Schedule, StageShape, Tie};
use super::threads::{self, Reader};
use crate::checkpoint::ledger::Ledger;
use crate::context::Context;
use crate::error::Result;
use crate::fault::{Fault, Flow, OpId, contain, within};
use crate::report::Report;
use crate::sink::Courier;
use crate::time::{Nanos, Timeline};

/// The most tasks that a stage may have, and the most partitions of all spouts: each may need a thread.
pub(crate) const MAX_TASKS: usize = 1024;

/// A stage's first operation, and how many tasks run it.
#[derive(Clone, Copy)]
pub struct Place {
    pub op: OpId,
    pub tasks: usize,
}

/// Builds the stages of one run, upstream ones first. The first failure is kept for [`Graph::run`].
pub struct Graph<'a> {
    layout: Layout,
    pub(crate) run: Arc<Run>,
    started: Instant,
    shapes: Vec<StageShape>,
    tasks: Vec<Vec<Box<dyn Task + 'a>>>,
    /// Each spout partition, and the stage that it feeds.
    readers: Vec<(usize, Box<dyn Reader<'a> + 'a>)>,
    publishers: Vec<Publisher<'a>>,
    couriers: Vec<Box<dyn Courier + 'a>>,
    /// For each stage, whether a spout that never ends feeds it.
    endless: Vec<bool>,
    keepers: Vec<Arc<dyn Keeper>>,
    /// For each lookup, the spout stages of its table and of its stream.
    lookups: Vec<(&'static [usize], &'static [usize])>,
    /// The clock at the start.
    now: Nanos,
    fault: Option<Fault>,
}

type Opener<'o, 'a> = &'o mut dyn FnMut(&Step<'_>) -> Flow<Box<dyn Task + 'a>>;

impl<'a> Graph<'a> {
    pub fn new(mut layout: Layout, timelines: &[&Arc<Timeline>]) -> Self {
        let mut run = Run::new(layout.launch.control.clone(), &layout.launch.settings);
        let mut fault = None;
        if let Some((op, store)) = layout.store.take() {
            match contain(|| within(op, || Ledger::open(op, store, layout.names(), &run))) {
                Ok(ledger) => {
                    layout.launch.settings.clock.resume(ledger.found.clock);
                    run.batch_scale.earlier = ledger.found.batch;
                    run.ledger = Some(ledger);
                }
                Err(refusal) => fault = Some(refusal),
            }
        }
        Self {
            keepers: timelines.iter().map(|&timeline| timeline.clone() as Arc<dyn Keeper>).collect(),
            lookups: Vec::new(),
            now: layout.launch.settings.clock.now(),
            layout,
            run: Arc::new(run),
            couriers: Vec::new(),
            started: Instant::now(),
            shapes: Vec::new(),
            tasks: Vec::new(),
            readers: Vec::new(),
            publishers: Vec::new(),
            endless: Vec::new(),
            fault,
        }
    }

    /// Adds a stage that reads the stages `upstream`. If it `rotates`, its first task changes with the batch.
    pub fn stage<P: Part<Task: 'a> + 'a>(
        &mut self,
        place: Place,
        upstream: &[(usize, Tie)],
        rotates: bool,
        mut parts: P,
        body: &'a (impl Fn(&mut P::Task, &Step<'_>) -> Flow + Sync),
    ) {
        let hooks = self.register(&mut |hooks| parts.register(hooks));
        self.add(place, upstream.to_vec(), rotates, hooks, &mut |step| {
            Ok(Box::new(Assembled { parts: parts.open(step)?, body }))
        });
    }

    /// Adds the last stage, where `for_each` and the sinks run once all others have finished the batch.
    pub fn commit<P: Part<Task: 'a> + 'a>(
        &mut self,
        mut parts: P,
        body: impl FnMut(&mut P::Task, &Step<'_>) -> Flow + Send + 'a,
    ) {
        // Whatever can refuse the start comes before the first write to the store, and that before any sink opens.
        self.fault = self.fault.take().or_else(|| check_spouts(&mut self.readers, &self.run).err());
        let hooks = self.register(&mut |hooks| parts.register(hooks));
        if let (Some(ledger), None) = (&self.run.ledger, &self.fault) {
            self.fault = resume_spouts(&mut self.readers, ledger, &self.run)
                .and_then(|()| ledger.contain(|| ledger.begin(&self.run)))
                .err();
        }
        let mut body = Some(body);
        let upstream = (0..self.shapes.len()).map(|stage| (stage, Tie::Rows)).collect();
        self.add(Place { op: 0, tasks: 1 }, upstream, false, hooks, &mut |step| {
            Ok(Box::new(Assembled {
                parts: parts.open(step)?,
                body: body.take().expect("there is one task"),
            }))
        });
    }

    pub(crate) fn register(&mut self, register: &mut dyn FnMut(&mut Hooks<'a>) -> Flow) -> Hooks<'a> {
        let mut hooks = Hooks::new(self.run.clone());
        if self.fault.is_none() {
            self.fault = contain(|| register(&mut hooks)).err();
        }
        hooks
    }

    pub(crate) fn add(
        &mut self,
        place: Place,
        upstream: Vec<(usize, Tie)>,
        rotates: bool,
        hooks: Hooks<'a>,
        open: Opener<'_, 'a>,
    ) {
        let stage = self.shapes.len();
        let endless = hooks.readers.iter().any(|reader| reader.manner().endless)
            || upstream.iter().any(|&(before, tie)| tie != Tie::Table && self.endless[before]);
        if let (true, Some(op)) = (endless, hooks.awaits_end) {
            let reason = "it waits for the end of the input, but a spout before it never ends; use a window";
            self.fault.get_or_insert(Fault::new(reason).within(op));
        }
        if let Some((left, right)) = hooks.pairs_batches {
            let is_live =
                |stage: &usize| self.readers.iter().any(|(of, reader)| of == stage && reader.manner().live);
            let own = |side: &[usize], other: &[usize]| -> Vec<usize> {
                side.iter().copied().filter(|it| !other.contains(it)).collect()
            };
            let sides = [own(left, right), own(right, left)];
            if sides.iter().all(|own| !own.is_empty()) && sides.iter().flatten().any(is_live) {
                let reason = "one side has a live spout, whose batches need not meet the other's; join in a window, `within` a time, or by `lookup`";
                self.fault.get_or_insert(Fault::new(reason).within(place.op));
            }
        }
        self.readers.extend(hooks.readers.into_iter().map(|reader| (stage, reader)));
        if self.readers.len() > MAX_TASKS {
            let reason = format!("a topology reads at most {MAX_TASKS} spout partitions");
            self.fault.get_or_insert(Fault::new(reason).within(place.op));
        }

        let mut tasks = Vec::new();
        while tasks.len() < place.tasks && self.fault.is_none() {
            match contain(|| open(&outside_batches(&self.run, self.now, tasks.len(), place.tasks))) {
                Ok(task) => tasks.push(task),
                Err(fault) => self.fault = Some(fault.within(place.op)),
            }
        }
        self.tasks.push(tasks);
        self.endless.push(endless);
        self.publishers.extend(hooks.publishers);
        self.couriers.extend(hooks.couriers);
        self.keepers.extend(hooks.keepers);
        self.lookups.extend(hooks.loads_first);
        self.shapes.push(StageShape { place, upstream, rotates, acts_at_end: hooks.acts_at_end });
    }

    /// Runs until the input has ended or something has failed. No thread outlives the call.
    pub fn run(self) -> Result<Report> {
        let Self {
            mut layout,
            run,
            started,
            shapes,
            mut tasks,
            readers,
            publishers,
            couriers,
            keepers,
            lookups,
            now,
            fault,
            ..
        } = self;
        let places: Vec<Place> = shapes.iter().map(|shape| shape.place).collect();
        let (mut failure, batches) = match fault {
            Some(fault) => (Some(Failure::outside_batches(fault)), 0),
            None => {
                let states = readers.iter().map(|(stage, reader)| ReaderState::new(*stage, reader.manner()));
                let mut states: Vec<_> = states.collect();
                order_lookups(&mut states, &lookups);
                start_keepers(&keepers, &readers, now, run.ledger.as_ref());
                let settings = &layout.launch.settings;
                let schedule = Schedule::new(
                    shapes,
                    Readers::new(states),
                    keepers,
                    settings.clock.clone(),
                    settings.max_pending,
                    run.ledger.as_ref(),
                );
                let readers = readers.into_iter().map(|(_, reader)| reader).collect();
                threads::drive(schedule, &mut tasks, readers, publishers, couriers, &run, &mut || {
                    layout.launch.announce()
                })
            }
        };
        for (place, tasks) in places.iter().zip(tasks) {
            for (index, mut task) in tasks.into_iter().enumerate() {
                let step = outside_batches(&run, now, index, place.tasks);
                let closed = contain(|| task.close(&step));
                if let Err(fault) = closed.and(contain(|| Ok(drop(task)))) {
                    failure.get_or_insert(Failure::outside_batches(fault.within(place.op)));
                }
            }
        }
        match failure {
            Some(failure) => Err(layout.error(failure)),
            None => Ok(Report {
                batches,
                rows: run.rows.load(Ordering::Relaxed),
                late: run.late.load(Ordering::Relaxed),
                retries: run.retries.load(Ordering::Relaxed),
                elapsed: started.elapsed(),
            }),
        }
    }
}

fn outside_batches(run: &Run, now: Nanos, task: usize, tasks: usize) -> Step<'_> {
    let context = Context::new(task, tasks, 0);
    Step { context, rank: task, active: false, ending: false, now, partition: Cell::new(0), run }
}

/// Has the readers of each lookup's stream wait for those of its table, unless that wait could not end.
fn order_lookups(readers: &mut [ReaderState<'_>], lookups: &[(&[usize], &[usize])]) {
    fn waits_for(readers: &[ReaderState<'_>], reader: usize, other: usize) -> bool {
        reader == other || readers[reader].tables.iter().any(|&table| waits_for(readers, table, other))
    }
    for (table_stages, stream_stages) in lookups {
        let of = |stages: &[usize]| {
            (0..readers.len()).filter(|&it| stages.contains(&readers[it].stage)).collect::<Vec<_>>()
        };
        let (tables, streams) = (of(table_stages), of(stream_stages));
        for &table in tables.iter().filter(|table| !streams.contains(table)) {
            for &stream in &streams {
                if !readers[table].manner.endless && !waits_for(readers, table, stream) {
                    readers[stream].tables.push(table);
                }
            }
        }
    }
    // Batch n holds the nth batch of each spout that chooses its batches, so if one of them waits, all do.
    let is_table = |it: &usize| readers.iter().any(|reader| reader.tables.contains(it));
    let goes_in_step = |&it: &usize| readers[it].manner.chooses_batches && !readers[it].manner.live;
    let in_step = Vec::from_iter((0..readers.len()).filter(goes_in_step).filter(|it| !is_table(it)));
    let tables = Vec::from_iter(in_step.iter().flat_map(|&it| readers[it].tables.clone()));
    in_step.into_iter().for_each(|it| readers[it].tables.clone_from(&tables));
}

/// Gives a stage's closure its signature before the rest of the stage's parts exist.
pub fn stage_body<Head: Part, Rest, Body>(_head: &Head, body: Body) -> Body
where
    Body: Fn(&mut (Head::Task, Rest), &Step<'_>) -> Flow,
{
    body
}
