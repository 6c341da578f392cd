//! The type checks of generated code. Each is a function whose bound carries our message, called on the
//! user's token.
//!
//! A check returns its input through an associated type. If it fails, that type stays unknown, and rustc says
//! nothing about the code that depends on it: one mistake gives one error.

mod meeting;
mod time;

use std::fmt::Debug;
use std::marker::PhantomData;

pub use self::meeting::*;
pub use self::time::*;
use crate::aggregate::{Bind, Running};
use crate::driver::part::Step;
use crate::error::BoxError;
use crate::exchange::Port;
use crate::field::probe::{Borrowed, Direct};
use crate::field::{Fits, KeyKind, Kind, Lent, Ordered, Views, Weighs};
use crate::operator::{IntoBolt, Sink};
use crate::spout::source::{Batches, IntoSpout};
use crate::state::{IntoState, State};

/// With one `impl`, rustc would commit to it and report the bound inside. A second, that never applies, makes
/// it try both first and then report our trait.
pub trait Never {}

/// Declares a trait that holds for `View` if its kind `K` has `$bound`. The functions that ask for these stand
/// outside the macro, or rustc would mention it in the error.
macro_rules! kind_check {
    ($(#[$message:meta] $trait:ident: $bound:ident;)*) => {$(
        #[$message]
        pub trait $trait<K, Marker> {
            type Kind: Default;
        }
        #[diagnostic::do_not_recommend]
        impl<View, K: $bound> $trait<K, ()> for View {
            type Kind = K;
        }
        #[diagnostic::do_not_recommend]
        impl<View, K: Never> $trait<K, bool> for View {
            type Kind = ();
        }
    )*};
}
kind_check! {
    #[diagnostic::on_unimplemented(
        message = "a field of `{Self}` cannot go to another thread",
        label = "this field is read after its stage has ended",
        note = "a field that leaves its stage must be `Clone + Send + Sync`; compute such a value from it first"
    )]
    Portable: Kind;
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a key",
        label = "used as a key here",
        note = "a key must be `Eq + Hash + Clone + Send + Sync`; round a float to an integer, or use `to_bits()`"
    )]
    UsableAsKey: KeyKind;
    #[diagnostic::on_unimplemented(
        message = "`{Self}` has no order",
        label = "compared here",
        note = "a field to order by must be a float, or `Ord + Clone + Send + Sync`"
    )]
    HasOrder: Ordered;
}

#[inline(always)]
pub fn portable<K, View: Portable<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
    Default::default()
}

#[inline(always)]
pub fn key<K, View: UsableAsKey<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
    Default::default()
}

#[inline(always)]
pub fn ordered<K, View: HasOrder<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
    Default::default()
}

/// The view of a field that has just been made.
#[inline(always)]
pub fn view<'a, T: ?Sized, K: Views<'a, T>>(_: K, value: &'a T) -> K::View {
    K::view(value)
}

#[inline(always)]
pub fn own<K: Kind>(_: K, view: K::View<'_>) -> K::Owned {
    K::own(view)
}

#[inline(always)]
pub fn weight<View, K: Weighs<View>>(_: K, view: View) -> usize {
    K::weight(view)
}

/// The kind that `probe` finds for a declared type. It is never called.
#[inline(always)]
pub fn declared<T, K: Default>(_probe: impl FnOnce(&T) -> K) -> K {
    K::default()
}

/// The type that a struct pattern names.
pub fn schema_of<T>(_pattern: impl FnOnce(T)) -> PhantomData<T> {
    PhantomData
}

/// [`IntoSpout`], as a check.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a spout",
    label = "not a spout",
    note = "for a collection or an iterator write `iter(rows)` or `FixedBatch::new(size, rows)`",
    note = "for a `Result`, such as that of `Lines::open(path)`, add `?`"
)]
pub trait UsableAsSpout<Schema, Marker> {
    type Sources;

    fn sources(self) -> Self::Sources;
}

#[diagnostic::do_not_recommend]
impl<Schema, S: IntoSpout<Schema>> UsableAsSpout<Schema, ()> for S {
    type Sources = (Vec<S::Source>, Cut<S::Emits>);

    fn sources(self) -> Self::Sources {
        (self.into_sources(), PhantomData)
    }
}

#[diagnostic::do_not_recommend]
impl<Schema, S: Never> UsableAsSpout<Schema, bool> for S {
    type Sources = ();

    fn sources(self) {}
}

/// A spout's partitions, and who cuts its batches.
pub fn sources<Schema, S: UsableAsSpout<Schema, Marker>, Marker>(
    _: PhantomData<Schema>,
    spout: S,
) -> S::Sources {
    spout.sources()
}

pub type Cut<Emits> = PhantomData<fn() -> Emits>;

/// A spout's row as a tuple of the declared length.
#[inline(always)]
pub fn tuple<Tuple, Row: Fits<Tuple> + ?Sized>(_: PhantomData<Tuple>, row: &Row) -> &Tuple {
    match row.lend() {
        Lent::Same(tuple) => tuple,
        Lent::Text(_) => unreachable!("text is no tuple"),
    }
}

/// The view of a spout's value as its declared type.
#[inline(always)]
pub fn fit<'a, Declared: 'a, K: Views<'a, Declared>, Given: Fits<Declared> + ?Sized>(
    _: PhantomData<Declared>,
    _: K,
    value: &'a Given,
) -> K::View {
    match value.lend() {
        Lent::Same(value) => K::view(value),
        Lent::Text(text) => K::view_text(text),
    }
}

#[diagnostic::on_unimplemented(
    message = "this works on one batch at a time, but the runtime cuts this stream's batches",
    label = "the result would depend on where the cuts fall",
    note = "before it, write `.whole_input()` for one result at the end, or a window such as `.tumbling_window(size)`",
    note = "for a running result use `persistent_aggregate`; if the runtime's batches are what you want, say `.per_batch()`"
)]
pub trait ChosenBatches {}

#[diagnostic::do_not_recommend]
impl ChosenBatches for Cut<Batches> {}
#[diagnostic::do_not_recommend]
impl<A: ChosenBatches, B: ChosenBatches> ChosenBatches for (A, B) {}

pub fn batch_scope(_spouts: impl ChosenBatches) {}

/// Binds an aggregator to the kind of its fields.
pub fn bind<'a, K: Kind, Rows, A: Bind<K, K::View<'a>, Rows, Marker>, Marker>(
    _: K,
    _: Rows,
    aggregator: A,
) -> A::Agg {
    aggregator.bind()
}

#[diagnostic::on_unimplemented(
    message = "this field arrives as `{Self}`, not `{Written}`",
    label = "write `{Self}`, or no type",
    note = "a closure gets `Copy` types by value, `String` as `&str`, `Vec<T>` as `&[T]`, and anything else as `&T`"
)]
pub trait ArrivesAs<Written> {
    fn arrive(self) -> Written;
}

#[diagnostic::do_not_recommend]
impl<View> ArrivesAs<View> for View {
    #[inline(always)]
    fn arrive(self) -> View {
        self
    }
}

/// The view of a field, for a parameter that has a type.
#[inline(always)]
pub fn arriving<Written>(_: PhantomData<Written>, view: impl ArrivesAs<Written>) -> Written {
    view.arrive()
}

#[diagnostic::on_unimplemented(
    message = "the closure of `filter` returns `{Self}`, not `bool`",
    label = "this must be `true` for the rows to keep",
    note = "if it returns a `Result`, write `?` after `filter(…)`"
)]
pub trait Verdict {
    fn keeps(self) -> bool;
}

#[diagnostic::do_not_recommend]
impl Verdict for bool {
    #[inline(always)]
    fn keeps(self) -> bool {
        self
    }
}

#[inline(always)]
pub fn keeps(verdict: impl Verdict) -> bool {
    verdict.keeps()
}

#[diagnostic::on_unimplemented(
    message = "this closure returns `{Self}`, which has no items",
    label = "return an iterator, a collection or an `Option`: each item makes a row",
    note = "for exactly one value, use `with` in place of `each`, or `map` in place of `flat_map`"
)]
pub trait Items<Marker> {
    type Iterator: Iterator;

    fn items(self) -> Self::Iterator;
}

#[diagnostic::do_not_recommend]
impl<I: IntoIterator> Items<()> for I {
    type Iterator = I::IntoIter;

    #[inline(always)]
    fn items(self) -> I::IntoIter {
        self.into_iter()
    }
}

#[diagnostic::do_not_recommend]
impl<I: Never + Iterator> Items<bool> for I {
    type Iterator = I;

    fn items(self) -> I {
        self
    }
}

#[inline(always)]
pub fn items<I: Items<Marker>, Marker>(items: I) -> I::Iterator {
    items.items()
}

#[diagnostic::on_unimplemented(
    message = "this closure returns a `Result`, and nothing handles the error",
    label = "returns `{Self}`",
    note = "write `?` after the operation to stop at the first error, or `.split_errors()` to get the failed rows"
)]
pub trait Handled {
    type Value;

    fn value(self) -> Self::Value;
}

impl<T, E> Borrowed<Result<T, E>> {
    pub fn handled<R: Handled>(&self, result: R) -> R::Value {
        result.value()
    }
}

impl<T> Direct<T> {
    /// Passes on anything but a `Result`.
    #[inline(always)]
    pub fn handled(&self, value: T) -> T {
        value
    }
}

#[diagnostic::on_unimplemented(
    message = "`?` and `split_errors` need a closure that returns a `Result` with an error, not `{Self}`",
    label = "returns `{Self}`",
    note = "the error must convert into `Box<dyn Error + Send + Sync>`; for an `Option`, use `ok_or(\"why\")`"
)]
pub trait Fallible<T> {
    fn boxed(self) -> Result<T, BoxError>;
}

#[diagnostic::do_not_recommend]
impl<T, E: Into<BoxError>> Fallible<T> for Result<T, E> {
    #[inline(always)]
    fn boxed(self) -> Result<T, BoxError> {
        self.map_err(Into::into)
    }
}

#[inline(always)]
pub fn fallible<T>(result: impl Fallible<T>) -> Result<T, BoxError> {
    result.boxed()
}

/// Calls a closure's body again while it fails with [`Transient`](crate::Transient).
#[inline(always)]
pub fn retrying<T>(step: &Step<'_>, body: impl FnMut() -> Result<T, BoxError>) -> Result<T, BoxError> {
    step.run.retrying(body)
}

/// Calls a closure's body that has a `return` or a `?` of its own.
#[inline(always)]
pub fn call<T>(body: impl FnOnce() -> T) -> T {
    body()
}

#[diagnostic::on_unimplemented(
    message = "this closure changes or consumes a variable that it captures, but several tasks may run it at once",
    label = "this may only read what it captures",
    note = "keep a value per key with `scan`, or per task with `bolt`; `for_each` runs on one thread, and may change its captures",
    note = "to share one value among the tasks, use an atomic or a `Mutex`"
)]
pub trait OnlyReads<T> {}

#[diagnostic::do_not_recommend]
impl<T, F: Fn() -> T> OnlyReads<T> for F {}

/// Passes on a closure's body that leaves its captures as they are. A plain `Fn` bound would not do: rustc would
/// make the closure an `Fn`, and complain in its own words about each closure around it.
#[inline(always)]
pub fn only_reads<T, F: OnlyReads<T>>(body: F) -> F {
    body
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

/// A hint, or a number of rows.
pub fn count(count: usize) -> usize {
    count
}

/// A name, or a label.
pub fn text(text: impl AsRef<str>) -> String {
    text.as_ref().to_owned()
}

#[diagnostic::on_unimplemented(
    message = "`debug` cannot print a field of `{Self}`",
    label = "this field's type does not implement `Debug`",
    note = "derive `Debug` for it, or leave the field out with `project(…)`"
)]
pub trait Printable {
    fn printable(&self) -> &dyn Debug;
}

#[diagnostic::do_not_recommend]
impl<T: Debug> Printable for T {
    fn printable(&self) -> &dyn Debug {
        self
    }
}

/// A plain coercion would turn a type that an earlier error has left open into `dyn Debug`.
pub fn printable(view: &impl Printable) -> &dyn Debug {
    view.printable()
}

/// Prints a row for `debug`, as one line of standard error.
pub fn debug(label: &str, fields: &[(&str, &dyn Debug)]) {
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name} = {value:?}")).collect();
    eprintln!("[{label}] {}", fields.join(", "));
}
