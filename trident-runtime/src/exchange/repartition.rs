//! The head of a stage that follows a plain repartition: it reads rows as they were sent.

use std::sync::Arc;

use super::{ByKey, Inlet, Mailbox, Route};
use crate::driver::graph::Place;
use crate::driver::part::{Part, Step, TaskPart};
use crate::fault::{Flow, within};
use crate::field::{Chunk, Kind};

#[derive(Clone)]
pub struct Repartition<R: Kind>(pub(crate) Arc<Mailbox<Chunk<R>>>);

impl<R: Kind> Repartition<R> {
    pub fn new(place: Place, _: R, route: Route) -> Self {
        Self(Mailbox::new(place, route))
    }

    pub fn inlet(&self, input: usize) -> Inlet<Chunk<R>> {
        Inlet::new(&self.0, input)
    }

    #[inline(always)]
    pub fn run(&mut self, step: &Step<'_>, mut emit: impl FnMut(R::View<'_>, &[u8]) -> Flow) -> Flow {
        let parcels = self.0.collect(step);
        let share = self.0.share(step);
        // The slice is of the whole batch: if each sender's part were sliced, the order would be lost.
        let mut wanted = share.of(parcels.iter().map(|(_, chunk)| chunk.len()).sum());
        for (_, chunk) in parcels {
            let near = chunk.text();
            for row in chunk.range(wanted.start.min(chunk.len())..wanted.end.min(chunk.len())) {
                emit(row, near)?;
            }
            wanted = wanted.start.saturating_sub(chunk.len())..wanted.end.saturating_sub(chunk.len());
            within(self.0.place.op, || Ok(self.0.recycle(step, chunk)))?;
        }
        Ok(())
    }
}

impl<K: Kind, R: Kind> Repartition<(K, R)> {
    pub fn keyed_inlet(&self, input: usize) -> Inlet<Chunk<(K, R)>, ByKey<K, R>> {
        Inlet::new(&self.0, input)
    }
}

impl<R: Kind> Part for Repartition<R> {
    type Task = Self;

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self> {
        Ok(self.clone())
    }
}

impl<R: Kind> TaskPart for Repartition<R> {}
