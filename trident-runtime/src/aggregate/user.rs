//! The three traits for aggregators of one's own, `fold`, and their adapters to [`Agg`].

use std::marker::PhantomData;

use super::{Agg, Bind, Running};
use crate::emitter::Emitter;
use crate::error::BoxError;
use crate::fault::{Fault, Flow};
use crate::field::Kind;

/// An aggregator whose partial results can be combined, so that most of its work happens before the
/// repartition. `In` is the view of its field, or a tuple of views.
///
/// ```
/// use trident::prelude::*;
///
/// struct Oldest;
///
/// impl Combiner<(&str, u32)> for Oldest {
///     type Value = (u32, String);
///
///     fn zero(&self) -> Self::Value {
///         (0, String::new())
///     }
///     fn init(&self, (name, age): (&str, u32)) -> Self::Value {
///         (age, name.to_owned())
///     }
///     fn combine(&self, a: Self::Value, b: Self::Value) -> Self::Value {
///         a.max(b)
///     }
/// }
///
/// let mut rows = Vec::new();
/// trident! {
///     spout people(name: String, age: u32) = FixedBatch::of([[("ann", 31), ("bo", 64), ("cy", 8)]]);
///     people.aggregate((_, oldest) = Oldest(name, age)).sink(&mut rows);
/// }
/// .run()?;
/// assert_eq!(rows, ["bo"]);
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Combiner<In>: Send + Sync {
    /// The result, and every partial result.
    type Value: Clone + Send + Sync;

    /// Whether `combine(a, b)` equals `combine(b, a)`. If so, partial results may be held over batches.
    const COMMUTATIVE: bool = false;

    /// The result for no rows.
    fn zero(&self) -> Self::Value;

    /// The result for one row.
    fn init(&self, input: In) -> Self::Value;

    /// The result for the rows of `earlier` followed by those of `later`. It must be associative.
    fn combine(&self, earlier: Self::Value, later: Self::Value) -> Self::Value;
}

/// An aggregator that takes the rows of a key one by one, in order, after the repartition.
///
/// ```
/// use trident::prelude::*;
///
/// struct Path;
///
/// impl Reducer<&str> for Path {
///     type Value = String;
///
///     fn init(&self) -> String {
///         String::new()
///     }
///     fn reduce(&self, path: String, page: &str) -> String {
///         path + "/" + page
///     }
/// }
///
/// let mut rows = Vec::new();
/// trident! {
///     spout clicks(page: String) = FixedBatch::of([["shop", "cart"]]);
///     clicks.aggregate(path = Path(page)).sink(&mut rows);
/// }
/// .run()?;
/// assert_eq!(rows, ["/shop/cart"]);
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Reducer<In>: Send + Sync {
    /// The result.
    type Value: Send + Sync;

    /// The result for no rows. It is called once for each key and scope, or once for each key of a state.
    fn init(&self) -> Self::Value;

    /// The result after one more row.
    fn reduce(&self, value: Self::Value, input: In) -> Self::Value;
}

/// The most general aggregator: it may fail, and emits any number of rows. Where several stand in one
/// `aggregate`, their rows multiply out.
///
/// ```
/// use trident::prelude::*;
///
/// struct Highest(usize);
///
/// impl Aggregator<u32> for Highest {
///     type State = Vec<u32>;
///     type Output = u32;
///
///     fn init(&self) -> Vec<u32> {
///         Vec::new()
///     }
///     fn aggregate(&self, best: &mut Vec<u32>, n: u32) -> Result<(), BoxError> {
///         best.insert(best.partition_point(|&other| other >= n), n);
///         best.truncate(self.0);
///         Ok(())
///     }
///     fn complete(&self, best: Vec<u32>, out: &mut Emitter<u32>) -> Result<(), BoxError> {
///         out.extend(best);
///         Ok(())
///     }
/// }
///
/// let mut rows = Vec::new();
/// trident! {
///     spout numbers(n: u32) = FixedBatch::of([[3, 9, 4]]);
///     numbers.aggregate(top = Highest(2)(n)).sink(&mut rows);
/// }
/// .run()?;
/// assert_eq!(rows, [9, 4]);
/// # Ok::<(), trident::Error>(())
/// ```
pub trait Aggregator<In>: Send + Sync {
    /// What it keeps for one key and scope.
    type State: Send + Sync;
    /// One row of its output.
    type Output;

    /// The state for no rows.
    fn init(&self) -> Self::State;

    /// Takes one more row.
    ///
    /// # Errors
    ///
    /// An error stops the topology.
    fn aggregate(&self, state: &mut Self::State, input: In) -> Result<(), BoxError>;

    /// Emits the results when the scope closes.
    ///
    /// # Errors
    ///
    /// An error stops the topology.
    fn complete(&self, state: Self::State, out: &mut Emitter<Self::Output>) -> Result<(), BoxError>;
}

/// The user's `aggregator` over the kind `K`. `As` tells which trait it implements, and that trait's types.
pub struct Adapted<A, K, As> {
    aggregator: A,
    types: PhantomData<fn() -> (K, As)>,
}

pub struct AsCombiner<V>(PhantomData<V>);
pub struct AsReducer<V>(PhantomData<V>);
pub struct AsAggregator<State, Output>(PhantomData<(State, Output)>);

macro_rules! bind_as {
    ($($as:ident<$($T:ident),*>: $user:ident<$($name:ident = $U:ident),*>;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A, K: Kind, View, Rows, $($T),*> Bind<K, View, Rows, $as<$($T),*>> for A
        where
            A: for<'a> $user<K::View<'a>, $($name = $U),*>,
        {
            type Agg = Adapted<A, K, $as<$($T),*>>;

            fn bind(self) -> Self::Agg {
                Adapted { aggregator: self, types: PhantomData }
            }
        }
    )*};
}
bind_as! {
    AsCombiner<V>: Combiner<Value = V>;
    AsReducer<V>: Reducer<Value = V>;
    AsAggregator<S, O>: Aggregator<State = S, Output = O>;
}

impl<A, K: Kind, V: Clone + Send + Sync> Agg for Adapted<A, K, AsCombiner<V>>
where
    A: for<'a> Combiner<K::View<'a>, Value = V>,
{
    type In = K;
    /// `None` before the first row.
    type Acc = Option<V>;
    type Done = [V; 1];

    const MERGES: bool = true;
    const COMMUTES: bool = <A as Combiner<K::View<'static>>>::COMMUTATIVE;

    copy_by_cloning!();

    #[inline]
    fn start(&self) -> Option<V> {
        None
    }
    #[inline(always)]
    fn add(&self, acc: &mut Option<V>, row: K::View<'_>) -> Flow {
        self.merge(acc, Some(self.aggregator.init(row)))
    }
    #[inline(always)]
    fn merge(&self, acc: &mut Option<V>, later: Option<V>) -> Flow {
        *acc = match (acc.take(), later) {
            (Some(earlier), Some(later)) => Some(self.aggregator.combine(earlier, later)),
            (earlier, later) => earlier.or(later),
        };
        Ok(())
    }
    fn finish(&self, acc: Option<V>) -> Flow<[V; 1]> {
        Ok([acc.unwrap_or_else(|| self.aggregator.zero())])
    }
}

/// A `fold`: its first value, and its closure.
pub struct Fold<V, F>(V, F);

pub struct AsFold<V>(PhantomData<V>);

/// The aggregator for `fold(init, |acc, fields…| …)`.
pub fn fold<K: Kind, V, F>(_: K, init: V, step: F) -> Adapted<Fold<V, F>, K, AsFold<V>>
where
    F: Fn(V, K::View<'_>) -> Flow<V>,
{
    Adapted { aggregator: Fold(init, step), types: PhantomData }
}

/// Implements [`Agg`] for an aggregator that takes rows one by one.
macro_rules! reducing {
    ([$($generics:tt)*] $adapted:ty, |$it:ident| $init:expr, |$value:ident, $row:ident| $reduce:expr) => {
        impl<K: Kind, $($generics)*> Agg for $adapted {
            type In = K;
            /// `None` before the first row.
            type Acc = Option<V>;
            type Done = [V; 1];

            const MERGES: bool = false;

            #[inline]
            fn start(&self) -> Option<V> {
                None
            }
            #[inline(always)]
            fn add(&self, acc: &mut Option<V>, $row: K::View<'_>) -> Flow {
                let $it = &self.aggregator;
                let $value = acc.take().unwrap_or_else(|| $init);
                *acc = Some($reduce);
                Ok(())
            }
            fn finish(&self, acc: Option<V>) -> Flow<[V; 1]> {
                let $it = &self.aggregator;
                Ok([acc.unwrap_or_else(|| $init)])
            }
        }
    };
}
reducing!(
    [V: Send + Sync, A: for<'a> Reducer<K::View<'a>, Value = V>] Adapted<A, K, AsReducer<V>>,
    |reducer| reducer.init(),
    |value, row| reducer.reduce(value, row)
);
reducing!(
    [V: Clone + Send + Sync, F: Fn(V, K::View<'_>) -> Flow<V> + Send + Sync] Adapted<Fold<V, F>, K, AsFold<V>>,
    |fold| fold.0.clone(),
    |value, row| (fold.1)(value, row)?
);

impl<A, K, As, V: Clone + 'static> Running for Adapted<A, K, As>
where
    Self: Agg<Acc = Option<V>, Done = [V; 1]>,
{
    type Value = V;

    fn value(acc: &Option<V>) -> V {
        acc.clone().expect("a key exists only once it has a row")
    }
    fn resume(value: V) -> Option<Option<V>> {
        Some(Some(value))
    }
}

impl<A, K: Kind, S: Send + Sync, O> Agg for Adapted<A, K, AsAggregator<S, O>>
where
    A: for<'a> Aggregator<K::View<'a>, State = S, Output = O>,
{
    type In = K;
    type Acc = S;
    type Done = Vec<O>;

    const MERGES: bool = false;

    fn start(&self) -> S {
        self.aggregator.init()
    }
    #[inline]
    fn add(&self, state: &mut S, row: K::View<'_>) -> Flow {
        self.aggregator.aggregate(state, row).map_err(Fault::new)
    }
    fn finish(&self, state: S) -> Flow<Vec<O>> {
        let mut out = Emitter::default();
        self.aggregator.complete(state, &mut out).map_err(Fault::new)?;
        Ok(out.rows)
    }
}
