//! `persistent_aggregate`: folds every batch into a state.

use super::gather::Gather;
use crate::aggregate::Running;
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::Route;
use crate::fault::Flow;
use crate::field::KeyKind;
use crate::state::{Codec, State, Working, Writer};

/// The part of the stage; each task opens a `PersistentTask`.
pub struct Persistent<K: KeyKind, A: Running> {
    gather: Gather<K, A>,
    writer: Writer<K, A::Acc, A::Value>,
}

impl<K: KeyKind, A: Running> Persistent<K, A> {
    pub fn new(place: Place, _: K, agg: A, state: State<K::Owned, A::Value>) -> Self {
        let codec = Codec { value: A::value, resume: A::resume };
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
        Ok(PersistentTask { gather: self.gather.clone(), working: self.writer.open(step) })
    }
}

pub struct PersistentTask<K: KeyKind, A: Running> {
    gather: Gather<K, A>,
    working: Working<K, A::Acc>,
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
        self.working.begin_batch(step);
        self.gather.receive(step, &mut self.working.entries)?;
        if emits {
            self.working.each_touched(|key, acc| A::check(acc).and_then(|()| emit(key, &A::value(acc))))?;
        }
        self.working.finish_batch(step, |acc| A::check(acc).map(|()| true))
    }
}

impl<K: KeyKind, A: Running> TaskPart for PersistentTask<K, A> {}
