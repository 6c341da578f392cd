//! Running timely. It has no keyed operators of its own: its documentation builds them from `unary`
//! and a hash map, and so does this module.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::{ParallelizationContract, Pipeline};
use timely::dataflow::operators::{InputCapability, Operator, Probe};
use timely::dataflow::{InputHandleVec, ProbeHandle, StreamVec};
use timely::worker::Worker;

use crate::toolkit::share::Share;

/// Rows to send between two steps: enough to hide a step's cost, few enough to stay in the cache.
pub const BATCH_ROWS: usize = 8 * 1024;

/// How far a worker's input may run ahead of the slowest worker's output.
const PENDING_BATCHES: usize = 4;

pub type Stream<'scope, Row> = StreamVec<'scope, u64, Row>;

pub type Builder<Row> = CapacityContainerBuilder<Vec<Row>>;

/// Where a worker's last operator leaves its part of the answer.
pub type Output<State> = Rc<RefCell<State>>;

/// Runs `work` on each worker, which then steps until its dataflows end.
pub fn execute<State: Default + Send + 'static>(
    workers: usize,
    work: impl Fn(&mut Worker, Share, Output<State>) + Send + Sync + 'static,
) -> Vec<State> {
    let (allocators, network) = crate::cluster::timely_allocators(workers);
    let guards = timely::execute::execute_from(allocators, network, Default::default(), move |worker| {
        let output = Output::default();
        let share = Share { index: worker.index(), workers: worker.peers() };
        work(worker, share, Rc::clone(&output));
        while worker.has_dataflows() {
            worker.step_or_park(None);
        }
        output.take()
    });
    let results = guards.expect("timely starts").join();
    results.into_iter().map(|result| result.expect("a worker panicked")).collect()
}

/// Runs a dataflow with one input. `source` gives a worker's batches, in timestamp order.
pub fn run<Row, Batch, Batches, State>(
    workers: usize,
    source: impl Fn(Share) -> Batches + Send + Sync + 'static,
    dataflow: impl Fn(Stream<'_, Row>, Output<State>) -> Stream<'_, ()> + Send + Sync + 'static,
) -> Vec<State>
where
    Row: Clone + 'static,
    Batch: IntoIterator<Item = Row>,
    Batches: Iterator<Item = (u64, Batch)>,
    State: Default + Send + 'static,
{
    execute(workers, move |worker, share, output| {
        let mut input = InputHandleVec::new();
        let mut pacer = Pacer::default();
        worker.dataflow(|scope| {
            dataflow(input.to_stream(scope), output).probe_with(&pacer.probe);
        });
        let mut buffer = Vec::new();
        for (time, batch) in source(share) {
            input.advance_to(time);
            buffer.extend(batch);
            input.send_batch(&mut buffer);
            pacer.step(worker, time);
        }
    })
}

/// Back-pressure, which timely leaves to whoever feeds it.
#[derive(Default)]
pub struct Pacer {
    pub probe: ProbeHandle<u64>,
    pending: VecDeque<u64>,
}

impl Pacer {
    /// Steps the worker after it sent a batch at `time`, until few enough batches are pending.
    pub fn step(&mut self, worker: &mut Worker, time: u64) {
        worker.step();
        self.pending.push_back(time);
        if self.pending.len() > PENDING_BATCHES
            && let Some(oldest) = self.pending.pop_front()
        {
            worker.step_or_park_while(None, || self.probe.less_than(&oldest));
        }
    }
}

pub fn time_of(stamp: &InputCapability<u64>) -> u64 {
    *stamp.least().expect("inputs stamp their rows")
}

/// Folds rows into `output` as they arrive.
pub fn fold<'scope, Row: Clone + 'static, State: 'static>(
    rows: Stream<'scope, Row>,
    route: impl ParallelizationContract<u64, Vec<Row>>,
    output: Output<State>,
    absorb: impl Fn(&mut State, &mut Vec<Row>) + 'static,
) -> Stream<'scope, ()> {
    rows.unary::<Builder<()>, _, _, _>(route, "Fold", |_, _| {
        move |input, _| input.for_each(|_, rows| absorb(&mut output.borrow_mut(), rows))
    })
}

/// Folds the rows of each timestamp apart, and closes the timestamps in order as they complete.
pub fn fold_per_time<'scope, Row: Clone + 'static, Open: Default + 'static>(
    rows: Stream<'scope, Row>,
    route: impl ParallelizationContract<u64, Vec<Row>>,
    absorb: impl Fn(&mut Open, &mut Vec<Row>) + 'static,
    mut close: impl FnMut(u64, Open) + 'static,
) -> Stream<'scope, ()> {
    rows.unary_frontier::<Builder<()>, _, _, _>(route, "FoldPerTime", |_, _| {
        let mut open = BTreeMap::<u64, Open>::new();
        move |(input, frontier), _| {
            input.for_each(|stamp, rows| absorb(open.entry(time_of(&stamp)).or_default(), rows));
            while let Some(oldest) = open.first_entry()
                && !frontier.less_equal(oldest.key())
            {
                close(*oldest.key(), oldest.remove());
            }
        }
    })
}

/// Folds each worker's rows into a table of its own, and emits the entries when the input ends.
pub fn pre_aggregate<'scope, Row, Table>(
    rows: Stream<'scope, Row>,
    absorb: impl Fn(&mut Table, Row) + 'static,
) -> Stream<'scope, Table::Item>
where
    Row: Clone + 'static,
    Table: Default + IntoIterator<Item: Clone> + 'static,
{
    rows.unary_frontier::<Builder<Table::Item>, _, _, _>(Pipeline, "PreAggregate", |start, _| {
        let mut table = Table::default();
        // Holding the last timestamp lets all earlier ones complete downstream.
        let mut end = Some(start.delayed(&u64::MAX));
        move |(input, frontier), output| {
            input.for_each(|_, rows| rows.drain(..).for_each(|row| absorb(&mut table, row)));
            if let Some(end) = end.take_if(|_| frontier.is_empty()) {
                output.session(&end).give_iterator(std::mem::take(&mut table).into_iter());
            }
        }
    })
}
