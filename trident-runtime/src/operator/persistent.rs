//! `persistent_aggregate`: folds every batch into a state.

use super::gather::Gather;
use crate::aggregate::Running;
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::Route;
use crate::fault::Flow;
use crate::field::KeyKind;
use crate::state::{Codec, State, Working, Writer};
use crate::table::{Accumulators, Table};

/// Whether a commit is handed each key's accumulator of the batch, and not a clone of one that keeps growing.
pub(super) const fn commits_batches<A: Running>() -> bool {
    A::GROWS && A::MERGES
}

/// The part of the stage; each task opens a `PersistentTask`.
pub struct Persistent<K: KeyKind, A: Running> {
    pub(crate) gather: Gather<K, A>,
    pub(crate) writer: Writer<K, A::Acc, A::Value>,
}

impl<K: KeyKind, A: Running> Persistent<K, A> {
    pub fn new(place: Place, _: K, agg: A, state: State<K::Owned, A::Value>) -> Self {
        let apply = if commits_batches::<A>() { A::apply } else { |copy: &mut A::Acc, acc| *copy = acc };
        let codec = Codec { value: A::value, resume: A::resume, apply };
        Self {
            gather: Gather::new(place, Route::Addressed, agg, false),
            writer: Writer::new(place, state, codec),
        }
    }

    pub fn inlet(&self, _input: usize) -> Gather<K, A> {
        self.gather.clone()
    }
}

impl<K: KeyKind, A: Running> Part for Persistent<K, A> {
    type Task = PersistentTask<K, A>;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        self.writer.register(hooks)
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self::Task> {
        Ok(PersistentTask {
            gather: self.gather.clone(),
            working: self.writer.open(step),
            batch: Table::default(),
        })
    }
}

pub struct PersistentTask<K: KeyKind, A: Running> {
    gather: Gather<K, A>,
    pub(super) working: Working<K, A::Acc>,
    /// If it [`commits_batches`], what the batch adds.
    batch: Table<K, A::Acc>,
}

impl<K: KeyKind, A: Running> PersistentTask<K, A> {
    /// Emits each key that the batch touched, with its new value, if `emits`.
    #[inline(always)]
    pub fn run(
        &mut self,
        step: &Step<'_>,
        emits: bool,
        mut emit: impl FnMut(K::View<'_>, &A::Value) -> Flow,
    ) -> Flow {
        self.working.begin_round(step);
        if commits_batches::<A>() {
            self.gather.receive(step, &mut self.batch)?;
        } else {
            self.gather.receive(step, &mut self.working.entries)?;
        }
        if !step.round.closes {
            return Ok(step.note_keys(self.working.entries.table.len()));
        }
        let (agg, mut batch) = (&*self.gather.agg, std::mem::take(&mut self.batch));
        for (key, added) in batch.iter() {
            agg.merge(self.working.entries.entry(key.probe(), || agg.start()), added.clone())?;
        }
        if emits {
            self.working.each_touched(|key, acc| A::check(acc).and_then(|()| emit(key, &A::value(acc))))?;
        }
        self.working.finish_batch(
            step,
            |acc| A::check(acc).map(|()| true),
            |key, acc| match commits_batches::<A>().then(|| batch.get_mut(key.probe())).flatten() {
                Some(added) => A::change(acc, std::mem::replace(added, agg.start())),
                None => acc.clone(),
            },
        )
    }
}

impl<K: KeyKind, A: Running> TaskPart for PersistentTask<K, A> {}
