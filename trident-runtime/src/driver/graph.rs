//! The graphs that generated code builds: one for the data, and one for each DRPC function.

use std::ops::Range;
use std::sync::Arc;

use super::keeper::Keeper;
use super::layout::Layout;
use super::part::{Assembled, Hooks, Part, Publisher, Step, Task};
#[cfg(feature = "checkpoint")]
use super::recovery::begin;
use super::run::Run;
use super::schedule::{StageShape, Tie};
use super::threads::{Line, Reader};
use crate::fault::{Fault, Flow, OpId, contain, within};
use crate::query::{Calls, Replies};
#[cfg(feature = "checkpoint")]
use crate::sink::Courier;
use crate::state::StateId;
use crate::time::{Nanos, Timeline};
use crate::topology::Launch;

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
    pub(super) launch: Launch<'a>,
    pub(crate) run: Arc<Run>,
    pub(super) shapes: Vec<StageShape>,
    pub(super) tasks: Vec<Vec<Box<dyn Task + 'a>>>,
    /// Each spout partition, and the stage that it feeds.
    pub(super) readers: Vec<(usize, Box<dyn Reader<'a> + 'a>)>,
    pub(super) publishers: Vec<Publisher<'a>>,
    #[cfg(feature = "checkpoint")]
    pub(super) couriers: Vec<Box<dyn Courier + 'a>>,
    /// For each stage, whether a spout that never ends feeds it.
    endless: Vec<bool>,
    pub(super) keepers: Vec<Arc<dyn Keeper>>,
    /// For each lookup, the spout stages of its table and of its stream.
    pub(super) lookups: Vec<(&'static [usize], &'static [usize])>,
    /// The stages that write a state, and those that query one.
    writes: Vec<(usize, StateId)>,
    reads: Vec<(usize, StateId)>,
    pub(super) needs_whole_batches: bool,
    /// The clock at the start.
    pub(crate) now: Nanos,
    pub(super) fault: Option<Fault>,
    /// If its batches are DRPC calls.
    pub(super) calls: Option<Box<dyn Calls>>,
    /// The graphs of the DRPC functions that run beside it.
    pub(super) functions: Vec<Self>,
    /// The teams whose tasks all run in process 0 of a cluster.
    in_leader: Vec<usize>,
    /// Whether it is a DRPC function that another process runs.
    is_elsewhere: bool,
    #[cfg(feature = "cluster")]
    pub(crate) peering: crate::cluster::Peering<'a>,
}

type Opener<'o, 'a> = &'o mut dyn FnMut(&Step<'_>) -> Flow<Box<dyn Task + 'a>>;

impl<'a> Graph<'a> {
    #[cfg_attr(not(feature = "checkpoint"), expect(unused_mut))]
    pub fn new(mut layout: Layout<'a>, timelines: &[&Arc<Timeline>]) -> Self {
        let (mut run, fault) = (Run::new(&layout.launch, 0), None);
        #[cfg(feature = "checkpoint")]
        let fault = fault.or(contain(|| layout.recover(&mut run)).err());
        let keepers = timelines.iter().map(|&timeline| timeline.clone() as Arc<dyn Keeper>).collect();
        let graph = Self { keepers, fault, ..Self::empty(layout.launch, run) };
        #[cfg(feature = "cluster")]
        let graph = graph.with_peers(timelines, layout.leaders_time);
        graph
    }

    fn empty(mut launch: Launch<'a>, run: Run) -> Self {
        Self {
            now: launch.settings.clock.now(),
            launch,
            run: Arc::new(run),
            shapes: Vec::new(),
            tasks: Vec::new(),
            readers: Vec::new(),
            publishers: Vec::new(),
            #[cfg(feature = "checkpoint")]
            couriers: Vec::new(),
            endless: Vec::new(),
            keepers: Vec::new(),
            lookups: Vec::new(),
            writes: Vec::new(),
            reads: Vec::new(),
            needs_whole_batches: false,
            fault: None,
            calls: None,
            functions: Vec::new(),
            in_leader: Vec::new(),
            is_elsewhere: false,
            #[cfg(feature = "cluster")]
            peering: Default::default(),
        }
    }

    /// An empty graph for a DRPC function, to be given back to [`Graph::serve`].
    pub fn function<Row: Send + 'static>(&mut self, first_stage: usize, replies: Replies<Row>) -> Self {
        let launch = self.launch.beside();
        let run = Run::new(&launch, first_stage);
        let (calls, is_elsewhere) = (Some(Box::new(replies) as _), !self.run.seat.leads());
        let graph = Self { calls, is_elsewhere, fault: self.fault.take(), ..Self::empty(launch, run) };
        #[cfg(feature = "cluster")]
        let graph = graph.with_peers_of(self);
        graph
    }

    pub fn serve(&mut self, mut function: Self) {
        #[cfg(feature = "cluster")]
        self.peering.answer_for(&mut function.peering);
        self.fault = function.fault.take();
        if function.is_elsewhere {
            function.readers.iter_mut().for_each(|(_, reader)| reader.cede());
        } else {
            self.functions.push(function);
        }
    }

    pub(crate) fn next_stage(&self) -> usize {
        self.shapes.len()
    }

    /// `None` for the last stage.
    fn next_team(&self) -> Option<usize> {
        self.run.gauges.sketch.blueprint.stages[self.run.first_stage + self.next_stage()]
    }

    /// Whether the tasks of the stage that is added next are spread over the processes.
    pub(crate) fn is_next_stage_spread(&self) -> bool {
        self.next_team().is_some_and(|team| !self.in_leader.contains(&team))
    }

    /// Those of its tasks that run in this process. Each process has a last stage of its own.
    pub(crate) fn next_tasks(&self, place: Place) -> Range<usize> {
        match self.next_team() {
            _ if self.is_elsewhere => 0..0,
            None => 0..1,
            Some(_) => {
                self.run.seat.tasks_of(self.run.seat.process, place.tasks, self.is_next_stage_spread())
            }
        }
    }

    /// Does some work for a task of the stage that is added next, unless something has failed.
    pub(crate) fn attempt<T>(
        &mut self,
        place: Place,
        task: usize,
        work: impl FnOnce(&Step<'_>) -> Flow<T>,
    ) -> Option<T> {
        let step = Step::outside_batches(&self.run, self.now, self.next_stage(), task, place.tasks);
        let result = self.fault.is_none().then(|| contain(|| work(&step)))?;
        result.map_err(|fault| self.fault = Some(fault.within(place.op))).ok()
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
    pub fn last_stage<P: Part<Task: 'a> + 'a>(
        &mut self,
        mut parts: P,
        body: impl FnMut(&mut P::Task, &Step<'_>) -> Flow + Send + 'a,
    ) {
        // Whatever can refuse the start comes before the first write to the store, and that before any sink opens.
        #[cfg(feature = "cluster")]
        crate::cluster::stand_ins(&mut self.readers, &self.run);
        self.fault = self.fault.take().or_else(|| self.check_spouts().err());
        let hooks = self.register(&mut |hooks| parts.register(hooks));
        #[cfg(feature = "checkpoint")]
        if self.fault.is_none() {
            self.fault = begin(&mut self.readers, &self.run, self.now).err();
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
        self.fault = self.fault.take().or_else(|| self.check(place, &hooks, endless).err());
        self.readers.extend(hooks.readers.into_iter().map(|reader| (stage, reader)));

        self.in_leader.extend(self.next_team().filter(|_| hooks.stays_in_leader));
        let local = self.next_tasks(place);
        let tasks = local.clone().map_while(|task| self.attempt(place, task, &mut *open)).collect();
        self.tasks.push(tasks);
        self.endless.push(endless);
        self.needs_whole_batches |= hooks.needs_whole_batches;
        self.publishers.extend(hooks.publishers);
        #[cfg(feature = "checkpoint")]
        self.couriers.extend(hooks.couriers);
        self.writes.extend(hooks.writes_state.map(|state| (stage, state)));
        self.reads.extend(hooks.reads_state.map(|state| (stage, state)));
        self.keepers.extend(hooks.keepers);
        self.lookups.extend(hooks.loads_first);
        self.shapes.push(StageShape {
            place,
            local,
            upstream,
            rotates,
            acts_at_end: hooks.acts_at_end,
            awaits_commit: false,
        });
    }

    fn check_spouts(&mut self) -> Flow {
        let line = Line::new(&self.run);
        self.readers
            .iter_mut()
            .try_for_each(|(_, reader)| contain(|| within(reader.op(), || reader.check(&line))))
    }

    /// Refuses a stage that could never work. It `is_endless` if a spout before it is.
    fn check(&self, place: Place, hooks: &Hooks<'a>, is_endless: bool) -> Flow {
        let refuse = |reason: &str, op| Err(Fault::new(reason).within(op));
        if let Some(op) = hooks.awaits_end.filter(|_| is_endless) {
            return refuse(
                "it waits for the end of the input, but a spout before it never ends; use a window",
                op,
            );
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
                return refuse(reason, place.op);
            }
        }
        if self.readers.len() + hooks.readers.len() > MAX_TASKS {
            return refuse(&format!("a topology reads at most {MAX_TASKS} spout partitions"), place.op);
        }
        Ok(())
    }

    /// Has each `state_query` wait for the batch before its own, if spouts that feed it also feed its state.
    pub(super) fn order_queries(&mut self) {
        // For each stage, whether each stage is a spout that feeds it.
        let mut spouts: Vec<Vec<bool>> = Vec::new();
        for (stage, shape) in self.shapes.iter().enumerate() {
            let inherits = |spout: usize| {
                shape.upstream.iter().any(|&(before, tie)| tie != Tie::Time && spouts[before][spout])
            };
            let feeds = |spout| inherits(spout) || spout == stage && shape.upstream.is_empty();
            let own = (0..self.shapes.len()).map(feeds).collect();
            spouts.push(own);
        }
        for &(query, state) in &self.reads {
            let mut writers = self.writes.iter().filter(|(_, written)| *written == state);
            self.shapes[query].awaits_commit =
                writers.any(|&(writer, _)| spouts[writer].iter().zip(&spouts[query]).any(|(a, b)| *a && *b));
        }
    }
}

/// Gives a stage's closure its signature before the rest of the stage's parts exist.
pub fn stage_body<Head: Part, Rest, Body>(_head: &Head, body: Body) -> Body
where
    Body: Fn(&mut (Head::Task, Rest), &Step<'_>) -> Flow,
{
    body
}
