use std::collections::BTreeMap;
use std::{iter, mem};

use timely::dataflow::InputHandleVec;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Operator, Probe};

use super::hash_join::HashJoin;
use super::{Row, Streams, Totals, add_totals, grand_total};
use crate::engines::timely::{Builder, Output, Pacer, Stream, execute, fold, run, time_of};
use crate::toolkit::share::Share;

/// Each worker reads a part of every batch, and the rows meet by key.
pub fn plain(streams: &'static Streams, workers: usize) -> [Totals; 1] {
    grand_total(execute(workers, |worker, share, totals| {
        let mut inputs = [InputHandleVec::new(), InputHandleVec::new()];
        let mut pacer = Pacer::default();
        worker.dataflow(|scope| {
            let [left, right] = inputs.each_mut().map(|input| input.to_stream(scope));
            join_per_time(left, right, totals).probe_with(&pacer.probe);
        });
        let mut buffer = Vec::new();
        for (time, (left, right)) in (0..).zip(streams.batches()) {
            for (input, batch) in inputs.iter_mut().zip([left, right]) {
                buffer.extend_from_slice(share.slice(batch));
                input.send_batch(&mut buffer);
                input.advance_to(time + 1);
            }
            pacer.step(worker, time);
        }
    }))
}

/// Workers take whole batches in turn, so no row is copied or exchanged.
pub fn tuned(streams: &'static Streams, workers: usize) -> [Totals; 1] {
    let source = |share: Share| share.deal(streams.batches().map(iter::once));
    grand_total(run(workers, source, |batches, totals| {
        let mut table = HashJoin::default();
        let joined = batches.map(move |(left, right)| table.join(left, right));
        fold(joined, Pipeline, totals, |totals, parts| {
            parts.drain(..).for_each(|part| add_totals(totals, part));
        })
    }))
}

/// The messages that have arrived for one timestamp.
#[derive(Default)]
struct OpenBatch {
    left: Vec<Vec<Row>>,
    right: Vec<Vec<Row>>,
}

fn join_per_time<'scope>(
    left: Stream<'scope, Row>,
    right: Stream<'scope, Row>,
    totals: Output<Totals>,
) -> Stream<'scope, ()> {
    let by_key = || Exchange::new(|&(key, _): &Row| key);
    left.binary_frontier::<_, Builder<()>, _, _, _, _>(right, by_key(), by_key(), "Join", |_, _| {
        let mut open = BTreeMap::<u64, OpenBatch>::new();
        let mut table = HashJoin::default();
        move |(left, left_frontier), (right, right_frontier), _| {
            left.for_each(|stamp, rows| {
                open.entry(time_of(&stamp)).or_default().left.push(mem::take(rows));
            });
            right.for_each(|stamp, rows| {
                open.entry(time_of(&stamp)).or_default().right.push(mem::take(rows));
            });
            while let Some(oldest) = open.first_entry()
                && !left_frontier.less_equal(oldest.key())
                && !right_frontier.less_equal(oldest.key())
            {
                let OpenBatch { left, right } = oldest.remove();
                let joined = table.join(left.iter().flatten(), right.iter().flatten());
                add_totals(&mut totals.borrow_mut(), joined);
            }
        }
    })
}
