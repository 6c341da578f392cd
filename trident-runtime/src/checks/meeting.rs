//! The type checks of streams that meet, and the kinds of a join's fields. See the parent module for how checks
//! work.

use super::Never;
use crate::field::{Certain, Kind, Nullable, Opt, Presence};

/// Declares a trait that holds if two kinds are the same.
macro_rules! sameness {
    ($(#[$message:meta] $trait:ident;)*) => {$(
        #[$message]
        pub trait $trait<Left, Kinds, Marker> {
            type Kind: Default;
        }
        #[diagnostic::do_not_recommend]
        impl<Left, Right, A: Default, B> $trait<Left, (A, B), ()> for Right
        where
            (A, B): Twins,
        {
            type Kind = (A, Agreed);
        }
        #[diagnostic::do_not_recommend]
        impl<Left, Right, Kinds: Never> $trait<Left, Kinds, bool> for Right {
            type Kind = ();
        }
    )*};
}
sameness! {
#[diagnostic::on_unimplemented(
    message = "`merge` needs one type for this field, but gets `{Left}` and `{Self}`",
    label = "`{Self}` here, and `{Left}` in the stream before `.merge`",
    note = "convert one side first, with `with(…)`"
)]
    SameAs;
    #[diagnostic::on_unimplemented(
        message = "a join needs one type for this key, but gets `{Left}` and `{Self}`",
        label = "`{Left}` in the first stream, and `{Self}` in the other",
        note = "convert one side first, with `with(…)`; either may be an `Option`"
    )]
    SameKeyAs;
    #[diagnostic::on_unimplemented(
        message = "the times of these streams have different types",
        label = "joined by time here",
        note = "give both `event_time`s a field of one type; `clock_time` gives a `SystemTime`"
    )]
    SameTimeAs;
}

/// A pair of one type. As a bound, it keeps the first `impl` above a candidate beside the one for [`Never`].
pub trait Twins {}
impl<T> Twins for (T, T) {}

/// Shows that a field has the same kind in both streams that meet.
#[derive(Clone, Copy, Default)]
pub struct Agreed;

pub trait Agreement {
    type Given<T>;

    fn given<T>(value: T) -> Self::Given<T>;
}

impl Agreement for Agreed {
    type Given<T> = T;

    fn given<T>(value: T) -> T {
        value
    }
}

/// Passes on the second inlet of a merge or a join. If a check here has failed, its type stays unknown, or rustc would
/// complain again about the rows that are sent to it.
pub fn given<A: Agreement, T>(_: A, inlet: T) -> A::Given<T> {
    A::given(inlet)
}

/// The one kind of a field that two streams have, and an [`Agreed`].
pub fn same<A: Kind, B: Kind, Marker>(_: A, _: B) -> <B::Owned as SameAs<A::Owned, (A, B), Marker>>::Kind
where
    B::Owned: SameAs<A::Owned, (A, B), Marker>,
{
    Default::default()
}

/// The one kind of a join's key, and an [`Agreed`].
pub fn same_key<A: Kind, B: Kind, Marker>(
    _: A,
    _: B,
) -> <B::Owned as SameKeyAs<A::Owned, (A, B), Marker>>::Kind
where
    B::Owned: SameKeyAs<A::Owned, (A, B), Marker>,
{
    Default::default()
}

/// The one kind of the times of a join's sides, and an [`Agreed`].
pub fn same_time<A: Kind, B: Kind, Marker>(
    _: A,
    _: B,
) -> <B::Owned as SameTimeAs<A::Owned, (A, B), Marker>>::Kind
where
    B::Owned: SameTimeAs<A::Owned, (A, B), Marker>,
{
    Default::default()
}

/// A kind without its `Option`.
#[inline(always)]
pub fn required<K: Nullable>(_: K) -> K::Value {
    Default::default()
}

#[inline(always)]
pub fn maybe<K: Default>(_: K) -> Opt<K> {
    Default::default()
}

/// A view as an `Option`, which is never nested.
#[inline(always)]
pub fn present<K: Nullable>(_: K, view: K::View<'_>) -> Option<<K::Value as Kind>::View<'_>> {
    K::value(view)
}

/// Whether a key that either side may give is surely there.
type Both<L, R> = <L as Nullable>::Presence<<R as Nullable>::Presence<Certain>>;
type Either<L, R> = <Both<L, R> as Presence>::Kind<<L as Nullable>::Value>;

/// The kind of an outer join's key: an `Option` only if it is one on a side.
pub fn either_kind<L: Nullable, R: Nullable>(_: L, _: R) -> Either<L, R> {
    Default::default()
}

#[inline(always)]
pub fn either<'a, L: Nullable, R: Nullable>(
    _: L,
    _: R,
    left: Option<<L::Value as Kind>::View<'a>>,
    right: Option<<L::Value as Kind>::View<'a>>,
) -> <Either<L, R> as Kind>::View<'a> {
    Both::<L, R>::view::<L::Value>(left.or(right))
}
