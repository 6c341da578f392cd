//! The head of the stage after `state_query`. Rows stay in their task; it ends a stage only so that all of a
//! task's keys of one batch are looked up at once.

use std::marker::PhantomData;
use std::sync::Arc;

use super::Table;
use crate::driver::graph::Place;
use crate::driver::part::{Hooks, Part, Step, TaskPart};
use crate::exchange::{Inlet, Mailbox, Route};
use crate::fault::{Fault, Flow};
use crate::field::probe::{Borrowed, Direct};
use crate::field::{Chunk, KeyKind, Kind};
use crate::operator::{Cloned, Made, Maker, PerTask, Tried};
use crate::state::{State, StateId};
use crate::{Context, table};

/// The first argument of `state_query`, and which state it is, if it is one. `Of` says the same as a type.
pub struct Queried<T, Of>(pub(crate) T, Option<StateId>, PhantomData<Of>);

pub enum OfState {}
pub enum OfTable {}

/// A state's handle is cloned, so that the topology does not borrow it. See [`probe`](crate::field::probe).
macro_rules! queried_state {
    ($($given:ty),*) => {$(
        impl<K: 'static, V: 'static> Borrowed<$given> {
            pub fn queried(&self, state: $given) -> Queried<State<K, V>, OfState> {
                Queried(State::clone(&state), Some(state.id()), PhantomData)
            }
        }
    )*};
}
queried_state!(State<K, V>, &State<K, V>, &&State<K, V>);

impl<T> Direct<T> {
    pub fn queried(&self, table: T) -> Queried<T, OfTable> {
        Queried(table, None, PhantomData)
    }
}

/// What a user may write for a table with these keys.
pub trait IntoTable<Key, Marker> {
    /// One task's.
    type Table: Table<Key>;
    type How;
}

macro_rules! into_table {
    ($($how:ident: [$($generics:tt)*] $setup:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Key, T: Table<Key>, $($generics)*> IntoTable<Key, ($how, T)> for $setup
        where
            $how: Maker<$setup, T>,
        {
            type Table = T;
            type How = $how;
        }
    )*};
}
into_table! {
    Cloned: [] T;
    Made: [F: FnMut(&Context) -> T] PerTask<F>;
    Tried: [E, F: FnMut(&Context) -> Result<T, E>] PerTask<F>;
}

/// `Get(…)`. Rows are the key `K` and the other fields `R`.
pub struct Query<K: Kind, R: Kind, Setup, Of, T, How> {
    pub(crate) mailbox: Arc<Mailbox<Chunk<(K, R)>>>,
    pub(crate) queried: Queried<Setup, Of>,
    types: PhantomData<fn() -> (T, How)>,
}

impl<K: Kind, R: Kind, Setup, Of, T, How> Query<K, R, Setup, Of, T, How> {
    pub fn new(
        place: Place,
        _: (K, R),
        queried: Queried<Setup, Of>,
        types: PhantomData<fn() -> (T, How)>,
    ) -> Self {
        Self { mailbox: Mailbox::new(place, Route::Forward), queried, types }
    }

    pub fn inlet(&self, input: usize) -> Inlet<Chunk<(K, R)>> {
        Inlet::new(&self.mailbox, input)
    }
}

impl<K: KeyKind, R: Kind, Setup, Of, T: Table<K::Owned>, How: Maker<Setup, T>> Part
    for Query<K, R, Setup, Of, T, How>
{
    type Task = QueryTask<K, R, T>;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        // An outside table is asked once for each batch.
        hooks.needs_whole_batches = self.queried.1.is_none();
        Ok(hooks.reads_state = self.queried.1)
    }

    fn open(&mut self, step: &Step<'_>) -> Flow<Self::Task> {
        let mut table =
            step.run.retrying(|| How::make(&mut self.queried.0, &step.context)).map_err(Fault::new)?;
        step.run.retrying_in(self.mailbox.place.op, || table.open()).map_err(Fault::new)?;
        Ok(QueryTask { mailbox: self.mailbox.clone(), table, places: table::Table::default() })
    }
}

pub struct QueryTask<K: KeyKind, R: Kind, T> {
    mailbox: Arc<Mailbox<Chunk<(K, R)>>>,
    table: T,
    /// Each key's place among the distinct ones.
    places: table::Table<K, usize>,
}

impl<K: KeyKind, R: Kind, T: Table<K::Owned>> QueryTask<K, R, T> {
    /// Emits each row with its key's value.
    #[inline(always)]
    pub fn run(
        &mut self,
        step: &Step<'_>,
        mut emit: impl FnMut(<(K, R) as Kind>::View<'_>, &Option<T::Value>, &[u8]) -> Flow,
    ) -> Flow {
        self.mailbox.take_each(step, |rows| {
            let (near, mut keys) = (rows.text(), Vec::new());
            self.places.clear();
            let place_of = |(key, _)| {
                *self.places.entry(K::probe(key, near), || {
                    keys.push(K::own(key));
                    keys.len() - 1
                })
            };
            let places: Vec<usize> = rows.rows().map(place_of).collect();
            let op = self.mailbox.place.op;
            let values = step.run.retrying_in(op, || self.table.multi_get(&keys)).map_err(Fault::new)?;
            if values.len() != keys.len() {
                return Err(Fault::new(format!(
                    "`multi_get` gave {} values for {} keys",
                    values.len(),
                    keys.len()
                )));
            }
            rows.rows().zip(places).try_for_each(|(row, place)| emit(row, &values[place], near))
        })
    }
}

impl<K: KeyKind, R: Kind, T: Send> TaskPart for QueryTask<K, R, T> {}

/// `Entries()`.
pub struct Entries<R: Kind, K, V> {
    pub(crate) mailbox: Arc<Mailbox<Chunk<R>>>,
    pub(crate) state: State<K, V>,
}

impl<R: Kind, K: 'static, V: 'static> Entries<R, K, V> {
    pub fn new(place: Place, _: R, state: State<K, V>) -> Self {
        Self { mailbox: Mailbox::new(place, Route::Forward), state }
    }

    pub fn inlet(&self, input: usize) -> Inlet<Chunk<R>> {
        Inlet::new(&self.mailbox, input)
    }

    /// Emits each row with each entry.
    #[inline(always)]
    pub fn run(
        &mut self,
        step: &Step<'_>,
        mut emit: impl FnMut(R::View<'_>, &(K, V), &[u8]) -> Flow,
    ) -> Flow {
        self.mailbox.take_each(step, |rows| {
            let entries = self.state.all_entries()?;
            rows.rows().try_for_each(|row| entries.iter().try_for_each(|entry| emit(row, entry, rows.text())))
        })
    }
}

impl<R: Kind, K: 'static, V: 'static> Part for Entries<R, K, V> {
    type Task = Self;

    fn register<'a>(&mut self, hooks: &mut Hooks<'a>) -> Flow
    where
        Self: 'a,
    {
        Ok(hooks.reads_state = Some(self.state.id()))
    }

    fn open(&mut self, _step: &Step<'_>) -> Flow<Self> {
        Ok(Self { mailbox: self.mailbox.clone(), state: self.state.clone() })
    }
}

impl<R: Kind, K, V> TaskPart for Entries<R, K, V> {}
