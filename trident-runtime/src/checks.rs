//! The type checks of generated code. Each is a function whose bound carries our message, called on the
//! user's token.
//!
//! A check returns its input through an associated type. If it fails, that type stays unknown, and rustc says
//! nothing about the code that depends on it: one mistake gives one error.

use std::marker::PhantomData;

use crate::aggregate::Bind;
use crate::driver::part::Step;
use crate::error::BoxError;
use crate::exchange::Port;
use crate::field::probe::{Borrowed, Direct};
use crate::field::{Fits, KeyKind, Kind, Lent, Ordered, Views, Weighs};
use crate::operator::Sink;
use crate::spout::source::{Batches, IntoSpout};
use crate::state::{IntoState, State};

/// With one `impl`, rustc would commit to it and report the bound inside. A second, that never applies, makes
/// it try both first and then report our trait.
pub trait Never {}

/// Declares a trait that holds for `View` if its kind `K` has `$bound`, and the function that asks for it.
macro_rules! kind_check {
    ($(#[$message:meta] $function:ident, $trait:ident: $bound:ident;)*) => {$(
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

        #[inline(always)]
        pub fn $function<K, View: $trait<K, Marker>, Marker>(_: K, _: View) -> View::Kind {
            Default::default()
        }
    )*};
}
kind_check! {
    #[diagnostic::on_unimplemented(
        message = "a field of `{Self}` cannot go to another thread",
        label = "this field is read after its stage has ended",
        note = "a field that leaves its stage must be `Clone + Send + Sync`; compute such a value from it first"
    )]
    portable, Portable: Kind;
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a key",
        label = "used as a key here",
        note = "a key must be `Eq + Hash + Clone + Send + Sync`; round a float to an integer, or use `to_bits()`"
    )]
    key, UsableAsKey: KeyKind;
    #[diagnostic::on_unimplemented(
        message = "`{Self}` has no order",
        label = "compared here",
        note = "a field to order by must be a float, or `Ord + Clone + Send + Sync`"
    )]
    ordered, HasOrder: Ordered;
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

/// A spout's partitions, and who cuts its batches.
pub fn sources<Schema, S: IntoSpout<Schema>>(
    _: PhantomData<Schema>,
    spout: S,
) -> (Vec<S::Source>, Cut<S::Emits>) {
    (spout.into_sources(), PhantomData)
}

pub type Cut<Emits> = PhantomData<fn() -> Emits>;

/// A spout's row as a tuple of the declared length.
#[inline(always)]
pub fn tuple<Tuple, Row: Fits<Tuple> + ?Sized>(row: &Row) -> &Tuple {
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

#[diagnostic::on_unimplemented(
    message = "this field is `{Left}` in the first stream, but `{Self}` in the other",
    label = "the streams meet here",
    note = "convert one side first, with `with(…)`"
)]
pub trait SameAs<Left, Kinds, Marker> {
    type Kind: Default;
}

#[diagnostic::do_not_recommend]
impl<Left, Right, K: Default> SameAs<Left, (K, K), ()> for Right {
    type Kind = K;
}
#[diagnostic::do_not_recommend]
impl<Left, Right, Kinds: Never> SameAs<Left, Kinds, bool> for Right {
    type Kind = ();
}

/// The one kind of a field that two streams have.
pub fn same<A: Kind, B: Kind, Marker>(_: A, _: B) -> <B::Owned as SameAs<A::Owned, (A, B), Marker>>::Kind
where
    B::Owned: SameAs<A::Owned, (A, B), Marker>,
{
    Default::default()
}

/// Binds an aggregator to the kind of its fields.
pub fn bind<K: Kind, Rows, A: Bind<K, K::View<'static>, Rows, Marker>, Marker>(
    _: K,
    _: Rows,
    aggregator: A,
) -> A::Agg {
    aggregator.bind()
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
pub trait Fallible {
    type Value;

    fn boxed(self) -> Result<Self::Value, BoxError>;
}

#[diagnostic::do_not_recommend]
impl<T, E: Into<BoxError>> Fallible for Result<T, E> {
    type Value = T;

    #[inline(always)]
    fn boxed(self) -> Result<T, BoxError> {
        self.map_err(Into::into)
    }
}

#[inline(always)]
pub fn fallible<R: Fallible>(result: R) -> Result<R::Value, BoxError> {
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

pub fn state<K, V>(state: impl IntoState<K, V>) -> State<K, V> {
    state.handle()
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

/// Prints a row for `debug`, as one line of standard error.
pub fn debug(label: &str, fields: &[(&str, &dyn std::fmt::Debug)]) {
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name} = {value:?}")).collect();
    eprintln!("[{label}] {}", fields.join(", "));
}
