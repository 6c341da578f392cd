//! The type checks of spouts, their schemas and their batches. See the parent module for how they work.

use std::marker::PhantomData;

use super::Never;
use crate::field::{Fits, Lent, Views};
use crate::query::{IntoRequests, Replies, Requests};
use crate::spout::source::{Batches, IntoSpout};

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
    note = "for a `Result`, such as that of `Lines::open(path)`, add `?`",
    note = "a `Drpc` needs a chain that ends in `reply(…)`"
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

/// [`sources`] for a spout whose chain ends in `reply`, and the sink for that.
pub fn requests<Row, Args>(
    _: PhantomData<Args>,
    fields: usize,
    drpc: impl IntoRequests<Row, Args>,
) -> (Vec<Requests<Row, Args>>, Cut<Batches>, Replies<Row>) {
    let (requests, replies) = drpc.requests(fields);
    (vec![requests], PhantomData, replies)
}
