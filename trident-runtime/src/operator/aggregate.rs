//! Aggregates over a batch or over the whole input.

use super::gather::Gather;
use crate::aggregate::Agg;
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::Route;
use crate::fault::{Flow, OpId};
use crate::field::KeyKind;
use crate::table::Table;

/// When accumulators are finished and emitted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Batch,
    /// At the end of the input, as this `whole_input` asks.
    WholeInput(OpId),
}

/// Emits each key with its result, in the order in which the keys first came.
pub struct Aggregate<K: KeyKind, A: Agg> {
    pub(crate) gather: Gather<K, A>,
    scope: Scope,
    pub(super) table: Table<K, A::Acc>,
    /// Whether it has given the result of the whole input, in this run or an earlier one.
    pub(super) has_fired: bool,
}

impl<K: KeyKind, A: Agg> Aggregate<K, A> {
    pub fn new(place: Place, _: K, route: Route, scope: Scope, agg: A) -> Self {
        let gather = Gather::new(place, route, agg, scope != Scope::Batch);
        Self { gather, scope, table: Table::default(), has_fired: false }
    }

    pub fn inlet(&self, _input: usize) -> Gather<K, A> {
        self.gather.clone()
    }

    #[inline(always)]
    pub fn run(&mut self, step: &Step<'_>, mut emit: impl FnMut(K::View<'_>, &A::Done) -> Flow) -> Flow {
        self.gather.receive(step, &mut self.table)?;
        // A window that fires brings rows in a batch without input.
        let is_due = if self.scope == Scope::Batch {
            step.active || !self.table.is_empty()
        } else {
            step.ending && !std::mem::replace(&mut self.has_fired, true)
        };
        if self.scope != Scope::Batch {
            step.note_entries(if is_due { 0 } else { self.table.len() });
        }
        if !is_due {
            return Ok(());
        }
        let agg = &*self.gather.agg;
        // Without grouping there is a result even if there was no row.
        if let Some(key) = K::UNIT.filter(|_| self.gather.mailbox.may_reach(step)) {
            self.table.entry(key, || agg.start());
        }
        self.table.drain(|key, acc| emit(key.view(), &agg.finish(acc)?))
    }
}

impl<K: KeyKind, A: Agg> Part for Aggregate<K, A> {
    type Task = Self;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        match self.scope {
            Scope::Batch => hooks.needs_whole_batches = true,
            Scope::WholeInput(op) => hooks.await_end(op),
        }
        Ok(())
    }

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self> {
        Ok(Self { gather: self.gather.clone(), table: Table::default(), ..*self })
    }
}

impl<K: KeyKind, A: Agg> TaskPart for Aggregate<K, A> {
    fn reset(&mut self) {
        self.table = Table::default();
    }
}
