//! The type checks of closures: their parameters, captures and results. See the parent module for how they work.

use std::marker::PhantomData;

use super::Never;
use crate::driver::part::Step;
use crate::error::BoxError;
use crate::field::probe::{Borrowed, Direct};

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
pub fn retrying<T>(
    step: &Step<'_>,
    op: usize,
    body: impl FnMut() -> Result<T, BoxError>,
) -> Result<T, BoxError> {
    step.run.retrying_in(op, body)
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
