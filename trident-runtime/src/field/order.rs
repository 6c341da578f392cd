//! The order of `sort_by`, `min_by`, `max_by`, `Min` and `Max`: floats by `total_cmp`, `None` last.

use std::cmp::Ordering;

use super::{Copied, Float, Kind, List, Opt, Shared, Text};

/// A field, or a tuple of fields, with a total order.
pub trait Ordered: Kind {
    /// Bit `i` of `descending` reverses field `i`. `None` comes last in either direction.
    fn compare(a: Self::View<'_>, b: Self::View<'_>, descending: u32) -> Ordering;
}

macro_rules! ordered {
    ($([$($generics:tt)*] $kind:ty, |$a:ident, $b:ident| $ascending:expr;)*) => {$(
        impl<$($generics)*> Ordered for $kind {
            #[inline]
            fn compare($a: Self::View<'_>, $b: Self::View<'_>, descending: u32) -> Ordering {
                let ($a, $b) = if descending & 1 == 0 { ($a, $b) } else { ($b, $a) };
                $ascending
            }
        }
    )*};
}
ordered! {
    [] (), |_a, _b| Ordering::Equal;
    [] Text, |a, b| a.cmp(b);
    [] Copied<f32, Float>, |a, b| a.total_cmp(&b);
    [] Copied<f64, Float>, |a, b| a.total_cmp(&b);
    [T: Ord + Copy + Send + Sync + 'static] Copied<T>, |a, b| a.cmp(&b);
    [T: Ord + Clone + Send + Sync + 'static] Shared<T>, |a, b| a.cmp(b);
    [T: Ord + Clone + Send + Sync + 'static] List<T>, |a, b| a.cmp(b);
}

impl<K: Ordered> Ordered for Opt<K> {
    #[inline]
    fn compare(a: Self::View<'_>, b: Self::View<'_>, descending: u32) -> Ordering {
        match (a, b) {
            (Some(a), Some(b)) => K::compare(a, b, descending),
            (a, b) => a.is_none().cmp(&b.is_none()),
        }
    }
}

macro_rules! tuple_order {
    ($($K:ident $i:tt),*) => {
        impl<$($K: Ordered),*> Ordered for ($($K,)*) {
            #[inline]
            fn compare(a: Self::View<'_>, b: Self::View<'_>, descending: u32) -> Ordering {
                Ordering::Equal$(.then_with(|| $K::compare(a.$i, b.$i, descending >> $i)))*
            }
        }
    };
}
for_tuples!(tuple_order);
