//! The type checks of what operations are given: aggregators, states, bolts and sinks. See the parent module for how they work.

use std::marker::PhantomData;

use super::Never;
use crate::aggregate::{Bind, Running};
use crate::checkpoint::Store;
use crate::exchange::Port;
use crate::field::Kind;
use crate::operator::IntoBolt;
use crate::query::{IntoTable, Queried};
use crate::sink::Sink;
use crate::state::{IntoState, State};

/// Binds an aggregator to the kind of its fields.
pub fn bind<'a, K: Kind, Rows, A: Bind<K, K::View<'a>, Rows, Marker>, Marker>(
    _: K,
    _: Rows,
    aggregator: A,
) -> A::Agg {
    aggregator.bind()
}

pub fn state<K, V>(state: impl IntoState<K, V>) -> State<K, V> {
    state.handle()
}

#[diagnostic::on_unimplemented(
    message = "the rows are grouped by `{Key}`, but this is a `{Self}`",
    label = "this must be a `State<{Key}, _>`",
    note = "the key is the owned field of `group_by`, a tuple of several, or `()` without `group_by`"
)]
pub trait KeyedBy<Key, V> {
    fn keyed(self) -> State<Key, V>;
}

#[diagnostic::do_not_recommend]
impl<Key, V> KeyedBy<Key, V> for State<Key, V> {
    fn keyed(self) -> Self {
        self
    }
}

/// Checks a state's key type against the kind of the key, or infers it.
pub fn keyed_by<K: Kind<Owned = Key>, Key, V>(_: K, state: impl KeyedBy<Key, V>) -> State<Key, V> {
    state.keyed()
}

#[diagnostic::on_unimplemented(
    message = "the aggregate gives `{Value}`, but this is a `{Self}`",
    label = "this must be a `State<_, {Value}>`",
    note = "`Count` gives a `u64`, `Sum` widens to 64 bits, and several aggregators give a tuple"
)]
pub trait Holds<K, Value> {
    fn holding(self) -> State<K, Value>;
}

#[diagnostic::do_not_recommend]
impl<K, Value> Holds<K, Value> for State<K, Value> {
    fn holding(self) -> Self {
        self
    }
}

/// Checks a state's value type against its aggregators, or infers it.
pub fn holding<A: Running<Value = Value>, K, Value>(_: &A, state: impl Holds<K, Value>) -> State<K, Value> {
    state.holding()
}

#[diagnostic::on_unimplemented(
    message = "a state cannot hold the result of this aggregator",
    label = "this has no single value to keep between batches",
    note = "`persistent_aggregate` takes a built-in aggregator, `fold`, a `Combiner` or a `Reducer`, whose value is `Clone`; an `Aggregator` works in `aggregate`"
)]
pub trait Storable<Marker> {
    type Agg;

    fn stored(self) -> Self::Agg;
}

#[diagnostic::do_not_recommend]
impl<A: Running> Storable<()> for A {
    type Agg = A;

    fn stored(self) -> A {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<A: Never> Storable<bool> for A {
    type Agg = ();

    fn stored(self) {}
}

pub fn storable<A: Storable<Marker>, Marker>(aggregator: A) -> A::Agg {
    aggregator.stored()
}

/// `IntoBolt`, as a check.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a bolt for `{View}` that each task can get",
    label = "applied to `{View}` here",
    note = "implement `Bolt<{View}>` and `Clone` for it, or make one in each task with `per_task(|ctx| …)`"
)]
pub trait UsableAsBolt<K, View, Task, Marker> {
    type Tag: Default;
}

#[diagnostic::do_not_recommend]
impl<K, View, Task, Marker, B: IntoBolt<K, View, Marker>> UsableAsBolt<K, View, Task, (Marker,)> for B {
    type Tag = PhantomData<fn() -> (B, Task)>;
}

#[diagnostic::do_not_recommend]
impl<K, View, Task, B: Never> UsableAsBolt<K, View, Task, bool> for B {
    type Tag = ();
}

/// Passes on the tag of a bolt that takes these fields.
#[inline(always)]
pub fn bolt<B: UsableAsBolt<K, View, Task, Marker>, K, View, Task, Marker>(
    _: K,
    _: View,
    _: PhantomData<fn() -> (B, Task)>,
) -> B::Tag {
    Default::default()
}

/// [`Sink`], as a check.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sink for rows of `{Row}`",
    label = "the stream's rows are `{Row}`",
    note = "a sink gets all fields, in order: choose them with `project(…)`",
    note = "`&mut Vec<_>`, a channel's `Sender` and any `Sink` will do"
)]
pub trait TakesRows<Row, Marker> {
    type Sink;

    fn into_sink(self) -> Self::Sink;
}

#[diagnostic::do_not_recommend]
impl<Row, S: Sink<Row>> TakesRows<Row, ()> for S {
    type Sink = S;

    fn into_sink(self) -> S {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<Row, S: Never> TakesRows<Row, bool> for S {
    type Sink = ();

    fn into_sink(self) {}
}

pub fn sink<Row, S: TakesRows<Row, Marker>, Marker>(_: &Port<Row>, sink: S) -> S::Sink {
    sink.into_sink()
}

boxed_or_none! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a checkpoint store",
        label = "write a store such as `Sqlite::open(path)?`, or an `Option` of one"
    )]
    IntoStore: Store
}

pub fn store<Marker>(store: impl IntoStore<Marker>) -> Option<Box<dyn Store>> {
    store.boxed()
}

/// `IntoTable`, as a check.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be queried by `{Key}`",
    label = "the fields in `Get(…)` are `{Key}`",
    note = "write `&state` for a `State<{Key}, _>`, a `Table<{Key}>` that is `Clone`, or `per_task(|ctx| …)` to make one"
)]
pub trait UsableAsTable<Key, Marker> {
    type Types: Default;
}

#[diagnostic::do_not_recommend]
impl<Key, Marker, Setup: IntoTable<Key, Marker>> UsableAsTable<Key, (Marker,)> for Setup {
    type Types = PhantomData<fn() -> (Setup::Table, Setup::How)>;
}

#[diagnostic::do_not_recommend]
impl<Key, Setup: Never> UsableAsTable<Key, bool> for Setup {
    type Types = ();
}

/// Infers the type of each task's table.
pub fn table<K: Kind<Owned = Key>, Key, Setup: UsableAsTable<Key, Marker>, Marker>(
    _: K,
    _: PhantomData<Setup>,
) -> Setup::Types {
    Default::default()
}

pub fn type_of<Setup, Of>(_: &Queried<Setup, Of>) -> PhantomData<Setup> {
    PhantomData
}
