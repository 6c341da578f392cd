//! A lane is a dataflow of one exchange. The timestamp is the batch, and the frontier says which are complete.

use std::sync::mpsc::Sender;

use timely::container::NoopBuilder;
use timely::dataflow::channels::pact::DistributorPact;
use timely::dataflow::operators::ActivateCapability;
use timely::dataflow::operators::core::unordered_input::{UnorderedHandle, UnorderedInput};
use timely::dataflow::operators::generic::Operator;
use timely::worker::Worker;

use super::packet::{Packet, ToAddressee};

pub(super) enum Arrival {
    Chunk { lane: usize, batch: u64, packet: Packet },
    Finished { lane: usize, batch: u64 },
}

/// Dropping it gives up its capability, which the others would take for having finished every batch. So the worker
/// must never step again once a lane is dropped.
pub(super) struct Lane {
    input: UnorderedHandle<u64, NoopBuilder<Packet>>,
    /// At the first batch that this process has not finished.
    unfinished: ActivateCapability<u64>,
}

impl Lane {
    pub fn new(worker: &mut Worker, lane: usize, arrivals: Sender<Arrival>) -> Self {
        worker.dataflow(|scope| {
            let ((input, unfinished), packets) = scope.new_unordered_input::<NoopBuilder<Packet>>();
            let mut reported = 0;
            packets.sink(DistributorPact(|_| ToAddressee), "Lane", move |(packets, frontier)| {
                packets.for_each(|time, packet| {
                    let batch = *time.stamp().expect_singleton();
                    _ = arrivals.send(Arrival::Chunk { lane, batch, packet: std::mem::take(packet) });
                });
                if let Some(&open) = frontier.frontier().first().filter(|&&open| open > reported) {
                    reported = open;
                    _ = arrivals.send(Arrival::Finished { lane, batch: open - 1 });
                }
            });
            Self { input, unfinished }
        })
    }

    pub fn send(&mut self, batch: u64, mut packet: Packet) {
        self.input
            .activate()
            .session_with_builder(&self.unfinished.delayed(&batch))
            .give_container(&mut packet);
    }

    pub fn finish(&mut self, batch: u64) {
        if batch >= *self.unfinished.time() {
            self.unfinished.downgrade(&batch.saturating_add(1));
        }
    }
}
