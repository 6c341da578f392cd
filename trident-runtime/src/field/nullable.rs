//! Fields that may be `None`, and results that may have no value.

use super::{Copied, Kind, List, Opt, Shared, Text};

/// A field, seen as a value that may be missing.
pub trait Nullable: Kind {
    /// The kind without its `Option`.
    type Value: Kind;
    /// Whether a scope surely has a value of this field, if `Rows` says whether it surely has a row.
    type Presence<Rows: Presence>: Presence;

    fn value<'a>(view: Self::View<'a>) -> Option<<Self::Value as Kind>::View<'a>>;
}

impl<K: Kind> Nullable for Opt<K> {
    type Value = K;
    type Presence<Rows: Presence> = Uncertain;

    #[inline(always)]
    fn value<'a>(view: Self::View<'a>) -> Option<K::View<'a>> {
        view
    }
}

macro_rules! never_null {
    ($([$($parameter:ident),*] $kind:ty),*) => {$(
        impl<$($parameter),*> Nullable for $kind where Self: Kind {
            type Value = Self;
            type Presence<Rows: Presence> = Rows;

            #[inline(always)]
            fn value<'a>(view: Self::View<'a>) -> Option<Self::View<'a>> {
                Some(view)
            }
        }
    )*};
}
never_null!([] (), [] Text, [T] List<T>, [T, Class] Copied<T, Class>, [T] Shared<T>);

macro_rules! tuple_never_null {
    ($($K:ident $i:tt),*) => {
        never_null!([$($K),*] ($($K,)*));
    };
}
for_tuples!(tuple_never_null);

/// Decides, at compile time, whether a result is a `T` or an `Option<T>`.
pub trait Presence: Default + Send + Sync + 'static {
    type Of<T: Send + Sync + 'static>: Send + Sync + 'static;
    /// The same for a kind.
    type Kind<K: Kind>: Kind;

    fn view<'a, K: Kind>(view: Option<K::View<'a>>) -> <Self::Kind<K> as Kind>::View<'a>;
    fn wrap<T: Send + Sync + 'static>(value: Option<T>) -> Self::Of<T>;
    fn unwrap<T: Send + Sync + 'static>(value: Self::Of<T>) -> Option<T>;
}

/// There is always a value.
#[derive(Default)]
pub struct Certain;

/// There may be none.
#[derive(Default)]
pub struct Uncertain;

impl Presence for Certain {
    type Of<T: Send + Sync + 'static> = T;
    type Kind<K: Kind> = K;

    fn view<'a, K: Kind>(view: Option<K::View<'a>>) -> K::View<'a> {
        view.expect("one side of a pair is there")
    }
    fn wrap<T: Send + Sync + 'static>(value: Option<T>) -> T {
        value.expect("a key or a window exists only once it has a row")
    }
    fn unwrap<T: Send + Sync + 'static>(value: T) -> Option<T> {
        Some(value)
    }
}

impl Presence for Uncertain {
    type Of<T: Send + Sync + 'static> = Option<T>;
    type Kind<K: Kind> = Opt<K>;

    fn view<'a, K: Kind>(view: Option<K::View<'a>>) -> Option<K::View<'a>> {
        view
    }
    fn wrap<T: Send + Sync + 'static>(value: Option<T>) -> Option<T> {
        value
    }
    fn unwrap<T: Send + Sync + 'static>(value: Option<T>) -> Option<T> {
        value
    }
}
