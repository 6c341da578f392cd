//! Aggregators. Everything that reduces a scope's rows (built-ins, users' types, `fold`, and also `sort_by`,
//! `take`, `min_by` and `distinct`) is an [`Agg`], so the operators that keep keys and scopes are written once.

/// [`Agg::copy`], for an accumulator that is `Clone`.
macro_rules! copy_by_cloning {
    () => {
        fn copy(&self, acc: &Self::Acc) -> Self::Acc {
            Clone::clone(acc)
        }
    };
}

mod builtin;
mod number;
mod selection;
mod user;

#[cfg(feature = "checkpoint")]
pub(crate) use self::{
    builtin::{Bound, Picking},
    selection::Sorting,
    user::{Adapted, AsAggregator, AsCombiner, AsFold, AsReducer},
};
pub use builtin::{Collect, Count, CountDistinct, First, Last, Max, Mean, Min, Sum};
pub use selection::{Best, Distinct, Sort, Take};
pub use user::{Aggregator, Combiner, Reducer, fold};

use crate::fault::Flow;
use crate::field::{Kind, for_tuples};

/// An aggregator that is bound to the kind of its input.
pub trait Agg: Send + Sync {
    type In: Kind;
    type Acc: Send + Sync;
    /// The result. Generated code loops over the rows in it.
    type Done;

    /// Whether accumulators can be merged, so that part of the work can be done before the exchange.
    const MERGES: bool;
    /// Whether the order of merging is free as well, so that this work can span batches.
    const COMMUTES: bool = false;
    /// Whether an accumulator grows with its rows.
    const GROWS: bool = false;

    fn start(&self) -> Self::Acc;
    fn add(&self, acc: &mut Self::Acc, row: <Self::In as Kind>::View<'_>) -> Flow;

    /// Appends `later`, which holds at least one row, to `acc`.
    fn merge(&self, _acc: &mut Self::Acc, _later: Self::Acc) -> Flow {
        unreachable!("only called if `MERGES`")
    }

    /// A sliding window merges one accumulator into several.
    fn copy(&self, _acc: &Self::Acc) -> Self::Acc {
        unreachable!("only called if `MERGES`")
    }

    fn finish(&self, acc: Self::Acc) -> Flow<Self::Done>;

    /// The accumulator of these rows.
    fn over<'r>(&self, rows: impl Iterator<Item = &'r <Self::In as Kind>::Owned>) -> Flow<Self::Acc> {
        let mut acc = self.start();
        rows.map(Self::In::lend).try_for_each(|row| self.add(&mut acc, row))?;
        Ok(acc)
    }
}

/// An aggregator with one value at any time, which a state can hold. A state outlives the aggregator, so
/// these take no `self`.
pub trait Running: Agg<Acc: Clone + 'static> {
    type Value: 'static;

    /// Fails if the accumulator has no valid value, as when a sum has overflowed.
    fn check(_acc: &Self::Acc) -> Flow {
        Ok(())
    }

    /// The value of an accumulator that holds a row and has passed `check`.
    fn value(acc: &Self::Acc) -> Self::Value;

    /// What `apply` needs to bring a copy up to `acc`, which has just had `batch` merged in. An accumulator that
    /// grows gives only the batch, so that a commit costs what changed.
    fn change(acc: &Self::Acc, _batch: Self::Acc) -> Self::Acc {
        acc.clone()
    }

    fn apply(copy: &mut Self::Acc, change: Self::Acc) {
        *copy = change;
    }

    /// An accumulator that goes on from a value that another operation wrote, if the value says enough.
    fn resume(value: Self::Value) -> Option<Self::Acc>;
}

/// What a user writes before the fields, such as `Sum` or their own type. `Rows` is a
/// [`Presence`](crate::field::Presence): whether a scope surely has a row. `View` is only for the message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot aggregate `{View}`",
    label = "applied to `{View}` here",
    note = "`Sum` and `Mean` take a number, `Min` and `Max` an ordered value, `CountDistinct` a key",
    note = "a type of your own implements `Combiner<{View}>`, `Reducer<{View}>` or `Aggregator<{View}>`"
)]
pub trait Bind<K, View, Rows, Marker> {
    type Agg;

    fn bind(self) -> Self::Agg;
}

/// Several aggregators over the same rows.
macro_rules! tuple_agg {
    ($($A:ident $i:tt),*) => {
        impl<$($A: Agg),*> Agg for ($($A,)*) {
            type In = ($($A::In,)*);
            type Acc = ($($A::Acc,)*);
            type Done = ($($A::Done,)*);

            const MERGES: bool = $($A::MERGES)&&*;
            const COMMUTES: bool = $($A::COMMUTES)&&*;
            const GROWS: bool = $($A::GROWS)||*;

            #[inline]
            fn start(&self) -> Self::Acc {
                ($(self.$i.start(),)*)
            }
            #[inline(always)]
            fn add(&self, acc: &mut Self::Acc, row: <Self::In as Kind>::View<'_>) -> Flow {
                $(self.$i.add(&mut acc.$i, row.$i)?;)*
                Ok(())
            }
            #[inline]
            fn merge(&self, acc: &mut Self::Acc, later: Self::Acc) -> Flow {
                $(self.$i.merge(&mut acc.$i, later.$i)?;)*
                Ok(())
            }
            fn copy(&self, acc: &Self::Acc) -> Self::Acc {
                ($(self.$i.copy(&acc.$i),)*)
            }
            #[inline]
            fn finish(&self, acc: Self::Acc) -> Flow<Self::Done> {
                Ok(($(self.$i.finish(acc.$i)?,)*))
            }
        }

        impl<$($A: Running),*> Running for ($($A,)*) {
            type Value = ($($A::Value,)*);

            fn check(acc: &Self::Acc) -> Flow {
                $($A::check(&acc.$i)?;)*
                Ok(())
            }
            fn value(acc: &Self::Acc) -> Self::Value {
                ($($A::value(&acc.$i),)*)
            }
            fn change(acc: &Self::Acc, batch: Self::Acc) -> Self::Acc {
                ($($A::change(&acc.$i, batch.$i),)*)
            }
            fn apply(copy: &mut Self::Acc, change: Self::Acc) {
                $($A::apply(&mut copy.$i, change.$i);)*
            }
            fn resume(value: Self::Value) -> Option<Self::Acc> {
                Some(($($A::resume(value.$i)?,)*))
            }
        }
    };
}
for_tuples!(tuple_agg);
