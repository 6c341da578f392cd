//! Where a stage's loop puts its rows.

use std::marker::PhantomData;

use super::Outbox;
use crate::driver::part::{Step, TaskPart};
use crate::fault::{Fault, Flow, OpId, within};
use crate::field::{Chunk, KeyKind, Kind};
use crate::hash::owner;
use crate::table::KeyedRows;

/// Carries the kind of an edge's rows out of the sending stage's closure, where rustc infers it, to the code
/// that builds the receiving stage.
pub struct Port<R>(PhantomData<fn(R) -> R>);

impl<R> Port<R> {
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn kind(&self) -> R
    where
        R: Default,
    {
        R::default()
    }
}

/// Takes rows of kind `R`, one at a time.
pub trait Outlet<R: Kind> {
    /// `near` is as in [`KeyKind::probe`].
    fn push(&mut self, row: R::View<'_>, near: &[u8]) -> Flow;
}

/// Sends one row to the operation `op`.
#[inline(always)]
pub fn send<R: Kind>(
    _: &Port<R>,
    _: R,
    op: OpId,
    outlet: &mut impl Outlet<R>,
    row: R::View<'_>,
    near: &[u8],
) -> Flow {
    within(
        op,
        #[inline(always)]
        || outlet.push(row, near),
    )
}

impl<R: Kind> Outlet<R> for Outbox<Chunk<R>> {
    #[inline(always)]
    fn push(&mut self, row: R::View<'_>, _near: &[u8]) -> Flow {
        self.parcels[0].push(row);
        Ok(())
    }
}

impl<P> Outbox<P> {
    /// The parcel for the task that owns `key`.
    #[inline(always)]
    pub(crate) fn owning<K: KeyKind>(&mut self, key: K::Probe<'_>) -> &mut P {
        let tasks = self.parcels.len();
        &mut self.parcels[if tasks == 1 { 0 } else { owner::<K>(key, tasks) }]
    }
}

impl<K: KeyKind, R: Kind> Outlet<(K, R)> for Outbox<KeyedRows<K, R>> {
    #[inline(always)]
    fn push(&mut self, (key, rest): <(K, R) as Kind>::View<'_>, near: &[u8]) -> Flow {
        match K::probe_short(key, near) {
            Some(key) => self.owning::<K>(key).push(key, rest),
            None => self.push_long(key, rest),
        }
        Ok(())
    }
}

impl<K: KeyKind, R: Kind> Outbox<KeyedRows<K, R>> {
    #[inline(never)]
    fn push_long(&mut self, key: K::View<'_>, rest: R::View<'_>) {
        let key = K::probe(key, &[]);
        self.owning::<K>(key).push(key, rest);
    }
}

/// Sends each row to the task that owns its key, for a stage that looks no key up.
pub struct ByKey<K: Kind, R: Kind>(Outbox<Chunk<(K, R)>>);

impl<K: Kind, R: Kind> From<Outbox<Chunk<(K, R)>>> for ByKey<K, R> {
    fn from(outbox: Outbox<Chunk<(K, R)>>) -> Self {
        Self(outbox)
    }
}

impl<K: KeyKind, R: Kind> Outlet<(K, R)> for ByKey<K, R> {
    #[inline(always)]
    fn push(&mut self, row: <(K, R) as Kind>::View<'_>, near: &[u8]) -> Flow {
        self.0.owning::<K>(K::probe(row.0, near)).push(row);
        Ok(())
    }
}

impl<K: Kind, R: Kind> TaskPart for ByKey<K, R> {
    fn flush(&mut self, step: &Step<'_>) -> Flow {
        self.0.flush(step)
    }

    fn reset(&mut self) {
        self.0.reset();
    }
}

/// What the closure of `partition` may return: one index, or any number.
#[diagnostic::on_unimplemented(
    message = "the closure of `partition` returns `{Self}`, which names no tasks",
    label = "return a `usize` below `ctx.targets()`, or an `Option`, array or `Vec` of them"
)]
pub trait Targets<Marker> {
    fn indexes(self) -> impl Iterator<Item = usize>;
}

#[diagnostic::do_not_recommend]
impl Targets<usize> for usize {
    #[inline]
    fn indexes(self) -> impl Iterator<Item = usize> {
        std::iter::once(self)
    }
}

#[diagnostic::do_not_recommend]
impl<I: IntoIterator<Item = usize>> Targets<()> for I {
    #[inline]
    fn indexes(self) -> impl Iterator<Item = usize> {
        self.into_iter()
    }
}

/// Sends one row to each of the tasks that the closure of `partition` chose.
#[inline(always)]
pub fn send_to<R: Kind, Marker>(
    _: &Port<R>,
    _: R,
    op: OpId,
    outlet: &mut Outbox<Chunk<R>>,
    row: R::View<'_>,
    targets: impl Targets<Marker>,
) -> Flow {
    within(op, || {
        let tasks = outlet.parcels.len();
        for index in targets.indexes() {
            let out_of_range =
                || Fault::new(format!("it chose task {index}, but `ctx.targets()` is {tasks}"));
            outlet.parcels.get_mut(index).ok_or_else(out_of_range)?.push(row);
        }
        Ok(())
    })
}
