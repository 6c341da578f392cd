//! Accumulators in a checkpoint.

use super::{Projection, Storable, StoredKind, type_name};
use crate::aggregate::{
    Adapted, Agg, AsAggregator, AsCombiner, AsFold, AsReducer, Best, Bound, Collect, Count, CountDistinct,
    Distinct, First, Last, Max, Mean, Min, Picking, Sort, Sorting, Sum, Take,
};
use crate::checkpoint::encoding::{Decoder, Encoder};
use crate::fault::Flow;
use crate::field::{Chunk, KeyKind, Kind, Nullable, Opt, for_tuples};
use crate::table::Table;

pub trait StoredAgg: Agg {
    /// What it computes. A restart may not change that.
    fn describe(&self) -> String;
    fn write(acc: &Self::Acc, out: &mut Encoder) -> Flow;
    /// `rows` is for an accumulator that holds whole rows.
    fn read(&self, input: &mut Decoder<'_>, rows: &Projection) -> Flow<Self::Acc>;
}

/// Built-ins whose accumulator is a plain value.
macro_rules! plain {
    ($($which:ident: $describe:expr;)*) => {$(
        impl<K: Nullable, Rows> StoredAgg for Bound<$which, K, Rows>
        where
            Self: Agg<Acc: Storable>,
        {
            fn describe(&self) -> String {
                $describe
            }
            #[inline]
            fn write(acc: &Self::Acc, out: &mut Encoder) -> Flow {
                acc.write(out)
            }
            #[inline]
            fn read(&self, input: &mut Decoder<'_>, _: &Projection) -> Flow<Self::Acc> {
                Storable::read(input)
            }
        }
    )*};
}
plain! {
    Count: "Count".into();
    Sum: format!("Sum as {}", type_name::<Self::Acc>());
    Mean: format!("Mean as {}", type_name::<Self::Acc>());
}

fn of<K: StoredKind>(name: &str) -> String {
    format!("{name} of {}", K::types().join(", "))
}

macro_rules! picking {
    ($($which:ident),*) => {$(
        impl<K: Nullable<Value: StoredKind>, Rows> StoredAgg for Picking<$which, K, Rows>
        where
            Self: Agg<Acc = Option<<K::Value as Kind>::Owned>>,
        {
            fn describe(&self) -> String {
                of::<K::Value>(stringify!($which))
            }
            fn write(acc: &Self::Acc, out: &mut Encoder) -> Flow {
                Opt::<K::Value>::write(Opt::<K::Value>::lend(acc), out)
            }
            fn read(&self, input: &mut Decoder<'_>, _: &Projection) -> Flow<Self::Acc> {
                Opt::<K::Value>::read(input)
            }
        }
    )*};
}
picking!(Min, Max, First, Last);

impl<K: Nullable<Value: StoredKind>, Rows> StoredAgg for Bound<Collect, K, Rows> {
    fn describe(&self) -> String {
        of::<K::Value>("Collect")
    }
    fn write(values: &Self::Acc, out: &mut Encoder) -> Flow {
        out.list(values.iter().map(K::Value::lend), K::Value::write)
    }
    fn read(&self, input: &mut Decoder<'_>, _: &Projection) -> Flow<Self::Acc> {
        let mut values = Vec::new();
        input.list(|input| Ok(values.push(K::Value::read(input)?)))?;
        Ok(values)
    }
}

impl<K: Nullable<Value: KeyKind + StoredKind>, Rows> StoredAgg for Bound<CountDistinct, K, Rows> {
    fn describe(&self) -> String {
        of::<K::Value>("CountDistinct")
    }
    fn write(seen: &Self::Acc, out: &mut Encoder) -> Flow {
        out.list(seen.in_order().map(|bucket| seen.key(bucket).view()), K::Value::write)
    }
    fn read(&self, input: &mut Decoder<'_>, _: &Projection) -> Flow<Self::Acc> {
        let mut seen = Table::default();
        input.list(|input| {
            let value = K::Value::read(input)?;
            Ok(*seen.entry(K::Value::probe(K::Value::lend(&value), &[]), || ()))
        })?;
        Ok(seen)
    }
}

/// The three that keep one value store it alike, so one can take another's place.
macro_rules! keeping_a_value {
    ($($as:ident),*) => {$(
        impl<A, K, V: Storable> StoredAgg for Adapted<A, K, $as<V>>
        where
            Self: Agg<Acc = Option<V>>,
        {
            fn describe(&self) -> String {
                format!("own {}", type_name::<V>())
            }
            #[inline]
            fn write(acc: &Option<V>, out: &mut Encoder) -> Flow {
                out.option(acc.as_ref(), V::write)
            }
            #[inline]
            fn read(&self, input: &mut Decoder<'_>, _: &Projection) -> Flow<Option<V>> {
                input.option(V::read)
            }
        }
    )*};
}
keeping_a_value!(AsCombiner, AsReducer, AsFold);

impl<A, K, S: Storable, Output> StoredAgg for Adapted<A, K, AsAggregator<S, Output>>
where
    Self: Agg<Acc = S>,
{
    fn describe(&self) -> String {
        format!("Aggregator with {}", type_name::<S>())
    }
    fn write(state: &S, out: &mut Encoder) -> Flow {
        state.write(out)
    }
    fn read(&self, input: &mut Decoder<'_>, _: &Projection) -> Flow<S> {
        S::read(input)
    }
}

/// Selections. Their accumulator is stored as the rows in it, and comes back by adding them again.
macro_rules! selecting {
    ($([$($generics:tt)*] $agg:ty: $acc:ty, |$it:ident| $describe:expr, |$kept:ident| $rows:expr;)*) => {$(
        impl<Rest: StoredKind, $($generics)*> StoredAgg for $agg
        where
            Self: Agg<In = (By, Rest), Acc = $acc>,
        {
            fn describe(&self) -> String {
                let $it = self;
                $describe
            }
            fn write($kept: &Self::Acc, out: &mut Encoder) -> Flow {
                out.list($rows.rows(), <(By, Rest)>::write)
            }
            fn read(&self, input: &mut Decoder<'_>, rows: &Projection) -> Flow<Self::Acc> {
                let mut acc = self.start();
                input.list(|input| self.add(&mut acc, <(By, Rest)>::lend(&rows.read::<(By, Rest)>(input)?)))?;
                Ok(acc)
            }
        }
    )*};
}

/// Which of the fields to order by are descending.
fn directions<By: StoredKind>(descending: u32) -> String {
    let direction = |field| if descending >> field & 1 == 0 { "ascending" } else { "descending" };
    (0..By::types().len()).map(direction).collect::<Vec<_>>().join(", ")
}

selecting! {
    [By: StoredKind] Take<(By, Rest)>: Chunk<(By, Rest)>,
        |take| format!("take {}", take.0),
        |kept| kept;
    [By: StoredKind] Best<(By, Rest)>: Chunk<(By, Rest)>,
        |best| format!("best, {}", directions::<By>(best.descending)),
        |kept| kept;
    [By: StoredKind, const LIMITED: bool] Sort<(By, Rest), LIMITED>: Sorting<(By, Rest)>,
        |sort| {
            let limit = if LIMITED { format!(", take {}", sort.limit) } else { String::new() };
            format!("sort, {}{limit}", directions::<By>(sort.descending))
        },
        |kept| kept.rows;
    [By: StoredKind + KeyKind] Distinct<(By, Rest)>: (Table<By, ()>, Chunk<(By, Rest)>),
        |_distinct| "distinct".into(),
        |kept| kept.1;
}

macro_rules! stored_tuple {
    ($($A:ident $i:tt),*) => {
        impl<$($A: StoredAgg),*> StoredAgg for ($($A,)*) {
            fn describe(&self) -> String {
                [$(self.$i.describe()),*].join("; ")
            }
            #[inline]
            fn write(acc: &Self::Acc, out: &mut Encoder) -> Flow {
                $($A::write(&acc.$i, out)?;)*
                Ok(())
            }
            #[inline]
            fn read(&self, input: &mut Decoder<'_>, rows: &Projection) -> Flow<Self::Acc> {
                Ok(($(self.$i.read(input, rows)?,)*))
            }
        }
    };
}
for_tuples!(stored_tuple);
