//! Feeds events to a dataflow, by reference. Event time is cut into ticks, and a tick's start is the
//! timestamp of its rows.

use timely::dataflow::InputHandleVec;
use timely::dataflow::operators::Probe;

use crate::engines::timely::{BATCH_ROWS, Output, Pacer, Stream, execute, run};
use crate::nexmark::events::{Auction, Bid, Person};
use crate::nexmark::rules::round_down;
use crate::toolkit::share::Share;

pub trait Event: Sync + 'static {
    fn time(&self) -> u64;
}

macro_rules! events {
    ($($type:ty),*) => {$(
        impl Event for $type {
            fn time(&self) -> u64 {
                self.date_time
            }
        }
    )*};
}
events!(Person, Auction, Bid);

/// Runs a dataflow over one stream.
pub fn one<E: Event, State: Default + Send + 'static>(
    workers: usize,
    tick_ms: u64,
    events: &'static [E],
    dataflow: impl for<'scope> Fn(Stream<'scope, &'static E>, Output<State>) -> Stream<'scope, ()>
    + Send
    + Sync
    + 'static,
) -> Vec<State> {
    let source = move |share: Share| {
        let mut rest = events;
        let ticks = std::iter::from_fn(move || {
            let tick = round_down(rest.first()?.time(), tick_ms);
            Some((tick, take_before(&mut rest, tick + tick_ms)))
        });
        ticks.flat_map(move |(tick, events)| {
            share.slice(events).chunks(BATCH_ROWS).map(move |batch| (tick, batch))
        })
    };
    run(workers, source, dataflow)
}

/// Runs a dataflow over two streams, which advance together.
pub fn two<A: Event, B: Event, State: Default + Send + 'static>(
    workers: usize,
    tick_ms: u64,
    streams: (&'static [A], &'static [B]),
    dataflow: impl for<'scope> Fn(
        Stream<'scope, &'static A>,
        Stream<'scope, &'static B>,
        Output<State>,
    ) -> Stream<'scope, ()>
    + Send
    + Sync
    + 'static,
) -> Vec<State> {
    execute(workers, move |worker, share, output| {
        let (mut left_input, mut right_input) = (InputHandleVec::new(), InputHandleVec::new());
        let mut pacer = Pacer::default();
        worker.dataflow(|scope| {
            dataflow(left_input.to_stream(scope), right_input.to_stream(scope), output)
                .probe_with(&pacer.probe);
        });
        let (mut left, mut right) = streams;
        while let Some(next) = left.first().map(A::time).into_iter().chain(right.first().map(B::time)).min() {
            let tick = round_down(next, tick_ms);
            left_input.advance_to(tick);
            right_input.advance_to(tick);
            left_input.send_batch(&mut Vec::from_iter(share.slice(take_before(&mut left, tick + tick_ms))));
            right_input.send_batch(&mut Vec::from_iter(share.slice(take_before(&mut right, tick + tick_ms))));
            pacer.step(worker, tick);
        }
    })
}

fn take_before<E: Event>(events: &mut &'static [E], end: u64) -> &'static [E] {
    let taken;
    (taken, *events) = events.split_at(events.partition_point(|event| event.time() < end));
    taken
}
