//! Running Renoir.

use std::hash::Hash;

use foldhash::HashMap;
use renoir::Stream;
use renoir::operator::{ExchangeDataKey, Operator, StreamElement};
use renoir::prelude::*;

use crate::toolkit::routing_hash;
use crate::toolkit::share::Share;

/// Builds a job, runs it to its end, and returns what it collected.
pub fn run<Row>(workers: usize, job: impl FnOnce(&StreamContext) -> StreamOutput<Vec<Row>>) -> Vec<Row> {
    let config = RuntimeConfig::local(workers as u64).expect("there is at least one worker");
    let context = StreamContext::new(config);
    let output = job(&context);
    context.execute_blocking();
    output.get().expect("the job ran in this process")
}

/// Fixed batches, as in Renoir's own benchmarks: the default mode takes a lock for each row.
pub fn batch_mode() -> BatchMode {
    BatchMode::fixed(4096)
}

/// A stream that each replica fills with its own share of the input.
pub fn parallel_source<Rows, Source>(
    context: &StreamContext,
    source: Source,
) -> Stream<impl Operator<Out = Rows::Item> + use<Rows, Source>>
where
    Source: FnOnce(Share) -> Rows + Clone + Send + 'static,
    Rows: Iterator<Item: Send> + Send + 'static,
{
    context
        .stream_par_iter(move |index, workers| {
            source(Share { index: index as usize, workers: workers as usize })
        })
        .batch_mode(batch_mode())
}

/// Folds each replica's rows into a table of its own, and emits the entries when the input ends.
///
/// Unlike `fold_assoc`, this leaves the tables to be merged in parallel.
pub fn pre_aggregate<Op, Key>(
    rows: Stream<Op>,
    mut absorb: impl FnMut(&mut HashMap<Key, u64>, Op::Out) + Clone + Send + 'static,
) -> Stream<impl Operator<Out = (Key, u64)>>
where
    Op: Operator + 'static,
    Key: Hash + Eq + Clone + Send + 'static,
{
    let mut table = HashMap::default();
    let mut ready = Vec::new();
    rows.rich_map_custom(move |mut input| {
        loop {
            if let Some(element) = ready.pop() {
                return element;
            }
            match input.next() {
                StreamElement::Item(row) => absorb(&mut table, row),
                StreamElement::FlushAndRestart => {
                    // Popped last, after the entries.
                    ready.push(StreamElement::FlushAndRestart);
                    ready.extend(table.drain().map(StreamElement::Item));
                }
                control => return control.map(|_| unreachable!("rows have no timestamps")),
            }
        }
    })
}

/// Adds up partial sums. `group_by_sum` would pre-aggregate them a second time.
pub fn merge_sums<Key: ExchangeDataKey>(
    partial_sums: Stream<impl Operator<Out = (Key, u64)> + 'static>,
) -> StreamOutput<Vec<(Key, u64)>> {
    partial_sums
        .repartition_by(Replication::Unlimited, |(key, _)| routing_hash(key))
        .to_keyed()
        .fold(0, |sum, partial| *sum += partial)
        .collect_vec()
}
