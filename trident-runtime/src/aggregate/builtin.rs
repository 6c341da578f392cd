//! The built-in aggregators. All of them skip `None`, and all run before the exchange too.

use std::marker::PhantomData;

use super::number::{Addend, Averaged, Total};
use super::{Agg, Bind, Running};
use crate::fault::{Fault, Flow};
use crate::field::{KeyKind, Kind, Nullable, Ordered, Presence};
use crate::table::Table;

/// Declares a built-in, with an example that shows its result.
macro_rules! builtin {
    ($($(#[$doc:meta])* $name:ident => $expected:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// use trident::prelude::*;
        ///
        /// let mut rows = Vec::new();
        /// trident! {
        ///     spout numbers(n: Option<i32>) = FixedBatch::of([[Some(4), Some(1), None, Some(4), Some(3)]]);
        #[doc = concat!("    numbers.aggregate(result = ", stringify!($name), "(n)).sink(&mut rows);")]
        /// }
        /// .run()?;
        #[doc = concat!("assert_eq!(rows, [", $expected, "]);")]
        /// # Ok::<(), trident::Error>(())
        /// ```
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;
    )*};
}
builtin! {
    /// `Count()` counts rows, as a `u64`; `Count(field)` counts those where the field is not `None`.
    Count => "4";
    /// Adds numbers or `Duration`s. The result is a `u64`, `i64` or `f64`, and overflow is an error.
    Sum => "12";
    /// The mean of numbers, as an `f64`; an `Option` where there may be no value.
    Mean => "Some(3.0)";
    /// The smallest value, floats by `total_cmp`; an `Option` where there may be no value.
    Min => "Some(1)";
    /// The largest value, floats by `total_cmp`; an `Option` where there may be no value.
    Max => "Some(4)";
    /// The first value; an `Option` where there may be no value.
    First => "Some(4)";
    /// The last value; an `Option` where there may be no value.
    Last => "Some(3)";
    /// The values in order, as a `Vec`; of several fields, as a `Vec` of tuples.
    Collect => "[4, 1, 4, 3]";
    /// The number of different values, exactly, as a `u64`.
    CountDistinct => "3";
}

/// The built-in `Which` over the kind `K`, in a scope whose rows have the presence `Rows`.
pub struct Bound<Which, K, Rows>(PhantomData<fn() -> (Which, K, Rows)>);

/// The marker of [`Bind`] for built-ins.
pub enum Builtin {}

#[diagnostic::do_not_recommend]
impl<Which, K, View, Rows> Bind<K, View, Rows, Builtin> for Which
where
    Bound<Which, K, Rows>: Agg,
{
    type Agg = Bound<Which, K, Rows>;

    fn bind(self) -> Self::Agg {
        Bound(PhantomData)
    }
}

type Value<K> = <<K as Nullable>::Value as Kind>::Owned;
type Maybe<K, Rows, T> = <<K as Nullable>::Presence<Rows> as Presence>::Of<T>;

impl<K: Nullable, Rows> Agg for Bound<Count, K, Rows> {
    type In = K;
    type Acc = u64;
    type Done = [u64; 1];

    const MERGES: bool = true;
    const COMMUTES: bool = true;

    copy_by_cloning!();

    #[inline(always)]
    fn start(&self) -> u64 {
        0
    }
    #[inline(always)]
    fn add(&self, count: &mut u64, row: K::View<'_>) -> Flow {
        self.merge(count, K::value(row).is_some().into())
    }
    #[inline(always)]
    fn merge(&self, count: &mut u64, later: u64) -> Flow {
        *count += later;
        Ok(())
    }
    #[inline]
    fn finish(&self, count: u64) -> Flow<[u64; 1]> {
        Ok([count])
    }
}

impl<K: Nullable, Rows> Running for Bound<Count, K, Rows> {
    type Value = u64;

    fn value(count: &u64) -> u64 {
        *count
    }
    fn resume(count: u64) -> Option<u64> {
        Some(count)
    }
}

#[cold]
fn overflow<T: Total>() -> Fault {
    Fault::new(format!("the sum does not fit in `{}`", std::any::type_name::<T::Sum>()))
}

#[inline(always)]
fn add_to<T: Total>(total: &mut T, more: T) -> Flow {
    *total = total.plus(more).ok_or_else(overflow::<T>)?;
    Ok(())
}

impl<K: Nullable<Value: Kind<Owned: Addend<Total = T>>>, T: Total, Rows> Agg for Bound<Sum, K, Rows> {
    type In = K;
    type Acc = T;
    type Done = [T::Sum; 1];

    const MERGES: bool = true;
    const COMMUTES: bool = true;

    copy_by_cloning!();

    #[inline(always)]
    fn start(&self) -> T {
        T::default()
    }
    #[inline(always)]
    fn add(&self, total: &mut T, row: K::View<'_>) -> Flow {
        K::value(row).map_or(Ok(()), |value| add_to(total, K::Value::own(value).widen()))
    }
    #[inline(always)]
    fn merge(&self, total: &mut T, later: T) -> Flow {
        add_to(total, later)
    }
    #[inline]
    fn finish(&self, total: T) -> Flow<Self::Done> {
        Ok([total.sum().ok_or_else(overflow::<T>)?])
    }
}

impl<K: Nullable<Value: Kind<Owned: Addend<Total = T>>>, T: Total, Rows> Running for Bound<Sum, K, Rows> {
    type Value = T::Sum;

    #[inline]
    fn check(total: &T) -> Flow {
        total.sum().map(drop).ok_or_else(overflow::<T>)
    }
    fn value(total: &T) -> T::Sum {
        total.sum().expect("the total has passed `check`")
    }
    fn resume(sum: T::Sum) -> Option<T> {
        Some(T::resume(sum))
    }
}

impl<K: Nullable<Value: Kind<Owned: Averaged<Total = T>>>, T: Total, Rows: Presence> Agg
    for Bound<Mean, K, Rows>
{
    type In = K;
    type Acc = (T, u64);
    type Done = [Maybe<K, Rows, f64>; 1];

    const MERGES: bool = true;
    const COMMUTES: bool = true;

    copy_by_cloning!();

    #[inline(always)]
    fn start(&self) -> (T, u64) {
        (T::default(), 0)
    }
    #[inline(always)]
    fn add(&self, acc: &mut (T, u64), row: K::View<'_>) -> Flow {
        K::value(row).map_or(Ok(()), |value| self.merge(acc, (K::Value::own(value).widen(), 1)))
    }
    #[inline(always)]
    fn merge(&self, (total, count): &mut (T, u64), later: (T, u64)) -> Flow {
        *count += later.1;
        add_to(total, later.0)
    }
    fn finish(&self, acc: (T, u64)) -> Flow<Self::Done> {
        Ok([Self::value(&acc)])
    }
}

impl<K: Nullable<Value: Kind<Owned: Averaged<Total = T>>>, T: Total, Rows: Presence> Running
    for Bound<Mean, K, Rows>
{
    type Value = Maybe<K, Rows, f64>;

    fn value(&(total, count): &(T, u64)) -> Self::Value {
        K::Presence::<Rows>::wrap((count > 0).then(|| Value::<K>::to_float(total) / count as f64))
    }
    fn resume(_mean: Self::Value) -> Option<(T, u64)> {
        None
    }
}

/// A built-in that keeps one of its values.
pub trait Picks<K: Kind> {
    const COMMUTES: bool;

    fn prefers(later: K::View<'_>, kept: K::View<'_>) -> bool;
}

macro_rules! picks {
    ($($which:ident: $bound:ident, $commutes:literal, |$later:ident, $kept:ident| $prefers:expr;)*) => {$(
        impl<K: $bound> Picks<K> for $which {
            const COMMUTES: bool = $commutes;

            #[inline(always)]
            fn prefers($later: K::View<'_>, $kept: K::View<'_>) -> bool {
                $prefers
            }
        }
    )*};
}
picks! {
    Min: Ordered, true, |later, kept| K::compare(later, kept, 0).is_le();
    Max: Ordered, true, |later, kept| K::compare(later, kept, 0).is_ge();
    First: Kind, false, |_later, _kept| false;
    Last: Kind, false, |_later, _kept| true;
}

/// [`Bound`], for the built-ins that keep one of their values.
pub struct Picking<Which, K, Rows>(PhantomData<fn() -> (Which, K, Rows)>);

#[diagnostic::do_not_recommend]
impl<Which: Picks<K::Value>, K: Nullable, View, Rows> Bind<K, View, Rows, (Builtin,)> for Which {
    type Agg = Picking<Which, K, Rows>;

    fn bind(self) -> Self::Agg {
        Picking(PhantomData)
    }
}

impl<Which: Picks<K::Value>, K: Nullable, Rows: Presence> Agg for Picking<Which, K, Rows> {
    type In = K;
    type Acc = Option<Value<K>>;
    type Done = [Maybe<K, Rows, Value<K>>; 1];

    const MERGES: bool = true;
    const COMMUTES: bool = Which::COMMUTES;

    copy_by_cloning!();

    #[inline(always)]
    fn start(&self) -> Self::Acc {
        None
    }
    #[inline(always)]
    fn add(&self, acc: &mut Self::Acc, row: K::View<'_>) -> Flow {
        match (K::value(row), &mut *acc) {
            (Some(value), None) => *acc = Some(K::Value::own(value)),
            (Some(value), Some(kept)) if Which::prefers(value, K::Value::lend(kept)) => {
                K::Value::assign(kept, value)
            }
            _ => {}
        }
        Ok(())
    }
    #[inline]
    fn merge(&self, acc: &mut Self::Acc, later: Self::Acc) -> Flow {
        let lend = K::Value::lend;
        if later
            .as_ref()
            .is_some_and(|later| acc.as_ref().is_none_or(|kept| Which::prefers(lend(later), lend(kept))))
        {
            *acc = later;
        }
        Ok(())
    }
    fn finish(&self, acc: Self::Acc) -> Flow<Self::Done> {
        Ok([K::Presence::<Rows>::wrap(acc)])
    }
}

impl<Which: Picks<K::Value>, K: Nullable, Rows: Presence> Running for Picking<Which, K, Rows> {
    type Value = Maybe<K, Rows, Value<K>>;

    fn value(acc: &Self::Acc) -> Self::Value {
        K::Presence::<Rows>::wrap(acc.clone())
    }
    fn resume(value: Self::Value) -> Option<Self::Acc> {
        Some(K::Presence::<Rows>::unwrap(value))
    }
}

impl<K: Nullable, Rows> Agg for Bound<Collect, K, Rows> {
    type In = K;
    type Acc = Vec<Value<K>>;
    type Done = [Vec<Value<K>>; 1];

    const MERGES: bool = true;
    const GROWS: bool = true;

    copy_by_cloning!();

    fn start(&self) -> Self::Acc {
        Vec::new()
    }
    #[inline]
    fn add(&self, values: &mut Self::Acc, row: K::View<'_>) -> Flow {
        values.extend(K::value(row).map(K::Value::own));
        Ok(())
    }
    fn merge(&self, values: &mut Self::Acc, later: Self::Acc) -> Flow {
        Ok(Self::apply(values, later))
    }
    fn finish(&self, values: Self::Acc) -> Flow<Self::Done> {
        Ok([values])
    }
}

impl<K: Nullable, Rows> Running for Bound<Collect, K, Rows> {
    type Value = Vec<Value<K>>;

    fn value(values: &Self::Acc) -> Self::Value {
        values.clone()
    }
    fn change(_values: &Self::Acc, batch: Self::Acc) -> Self::Acc {
        batch
    }
    fn apply(values: &mut Self::Acc, mut later: Self::Acc) {
        if values.is_empty() { *values = later } else { values.append(&mut later) }
    }
    fn resume(values: Self::Value) -> Option<Self::Acc> {
        Some(values)
    }
}

impl<K: Nullable<Value: KeyKind>, Rows> Agg for Bound<CountDistinct, K, Rows> {
    type In = K;
    type Acc = Table<K::Value, ()>;
    type Done = [u64; 1];

    const MERGES: bool = true;
    const COMMUTES: bool = true;
    const GROWS: bool = true;

    copy_by_cloning!();

    fn start(&self) -> Self::Acc {
        Table::default()
    }
    #[inline]
    fn add(&self, seen: &mut Self::Acc, row: K::View<'_>) -> Flow {
        if let Some(value) = K::value(row) {
            seen.entry(K::Value::probe(value, &[]), || ());
        }
        Ok(())
    }
    fn merge(&self, seen: &mut Self::Acc, later: Self::Acc) -> Flow {
        Ok(Self::apply(seen, later))
    }
    fn finish(&self, seen: Self::Acc) -> Flow<[u64; 1]> {
        Ok([Self::value(&seen)])
    }
}

impl<K: Nullable<Value: KeyKind>, Rows> Running for Bound<CountDistinct, K, Rows> {
    type Value = u64;

    fn value(seen: &Self::Acc) -> u64 {
        seen.len() as u64
    }
    fn change(_seen: &Self::Acc, batch: Self::Acc) -> Self::Acc {
        batch
    }
    fn apply(seen: &mut Self::Acc, mut later: Self::Acc) {
        if later.len() > seen.len() {
            std::mem::swap(seen, &mut later);
        }
        for bucket in later.in_order() {
            seen.entry(later.key(bucket).probe(), || ());
        }
    }
    fn resume(_count: u64) -> Option<Self::Acc> {
        None
    }
}
