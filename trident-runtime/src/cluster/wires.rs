//! Chunks: what goes from process to process within a batch. They wait as bytes until their task runs, so that
//! both encoding and decoding are shared among the tasks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use super::Membership;
use super::message::{decode, encode};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::driver::graph::Graph;
use crate::driver::part::Step;
use crate::exchange::{Mailbox, Parcel, Route};
use crate::fault::{Flow, within};
use crate::sync::lock;

/// What a chunk is. It starts with this, and with the tasks that are to get it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Slot {
    /// A parcel for the mailbox with this number.
    Parcel(usize),
    /// The newest times that this stage has seen.
    Times(usize),
    Progress,
}

/// The chunks that have come, by batch, slot and task; each with where its contents start.
#[derive(Default)]
pub(super) struct Chunks(Mutex<BTreeMap<(u64, Slot, usize), Vec<(Arc<Vec<u8>>, usize)>>>);

impl Chunks {
    pub fn begin(slot: Slot, tasks: Range<usize>) -> Encoder {
        Encoder(encode(&(slot, tasks.start, tasks.end)))
    }

    pub fn put(&self, batch: u64, chunk: Vec<u8>) {
        let mut input = Decoder(&chunk);
        let (slot, first, end): (Slot, usize, usize) = decode(&mut input);
        let (start, chunk, chunks) = (chunk.len() - input.0.len(), Arc::new(chunk), &mut *lock(&self.0));
        (first..end)
            .for_each(|task| chunks.entry((batch, slot, task)).or_default().push((chunk.clone(), start)));
    }

    /// Reads the chunks of one task and batch, and returns their number.
    pub fn take(
        &self,
        key: (u64, Slot, usize),
        mut read: impl FnMut(&mut Decoder<'_>) -> Flow,
    ) -> Flow<usize> {
        let chunks = lock(&self.0).remove(&key).unwrap_or_default();
        chunks.iter().try_for_each(|(chunk, start)| read(&mut Decoder(&chunk[*start..])))?;
        Ok(chunks.len())
    }
}

/// What a mailbox needs to take parcels for the tasks of other processes.
pub(crate) struct Wire<P> {
    number: usize,
    is_spread: bool,
    /// Whether rows go only to this process's tasks.
    pub stays_here: bool,
    write: fn(&P, &mut Encoder) -> Flow,
}

/// Posts the parcels that other processes have sent for the task that is about to run.
pub(super) type Unpacker<'a> = Box<dyn Fn(&Membership, &Step<'_>) -> Flow + Send + Sync + 'a>;

impl<P: Parcel> Mailbox<P> {
    /// Sends `parcel` to those of `tasks` that run elsewhere, and returns the others.
    pub(crate) fn send_abroad(
        &self,
        step: &Step<'_>,
        tasks: Range<usize>,
        input: usize,
        parcel: &P,
    ) -> Flow<Range<usize>> {
        let Some((wire, membership)) = self.wire.get().zip(step.run.cluster.as_ref()) else {
            return Ok(tasks);
        };
        let of = |process| {
            let hosted = membership.seat.tasks_of(process, self.place.tasks, wire.is_spread);
            let start = hosted.start.max(tasks.start);
            start..hosted.end.min(tasks.end).max(start)
        };
        for to in membership.others().filter(|&to| !wire.stays_here && !of(to).is_empty()) {
            let mut out = Chunks::begin(Slot::Parcel(wire.number), of(to));
            out.0.extend(encode(&(input, step.rank)));
            (wire.write)(parcel, &mut out)?;
            membership.with_link(|link| link.send(step.stage, step.context.batch, to, out.0));
        }
        Ok(of(membership.seat.process))
    }
}

impl<'a> Graph<'a> {
    /// Lets rows cross processes to `mailbox`, which belongs to the stage that is added next.
    pub(super) fn connect<P: Parcel + 'a>(
        &mut self,
        mailbox: &Arc<Mailbox<P>>,
        write: fn(&P, &mut Encoder) -> Flow,
        read: impl Fn(&mut Decoder<'_>, &mut P) -> Flow + Send + Sync + 'a,
    ) {
        let (stage, is_spread, mailbox) = (self.next_stage(), self.is_next_stage_spread(), mailbox.clone());
        let is_everywhere = is_spread && mailbox.place.tasks >= self.run.seat.processes;
        let (number, stays_here) =
            (self.peering.unpackers.len(), mailbox.route == Route::LocalSlices && is_everywhere);
        mailbox.wire.get_or_init(|| Wire { number, is_spread, stays_here, write });
        let unpack = move |membership: &Membership, step: &Step<'_>| {
            let (task, batch) = (step.context.task, step.context.batch);
            let post = |input: &mut Decoder<'_>| {
                let ((from_input, rank), mut parcel) = (decode::<(usize, usize)>(input), mailbox.fresh(task));
                within(mailbox.place.op, || read(input, &mut parcel))?;
                Ok(mailbox.post(task..task + 1, (batch, from_input, rank), parcel))
            };
            membership.inbound.chunks.take((batch, Slot::Parcel(number), task), post).map(drop)
        };
        self.peering.unpackers.push((stage, Box::new(unpack)));
    }
}
