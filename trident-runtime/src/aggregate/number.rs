//! The numbers that `Sum` and `Mean` take, and the totals that they keep.

use std::time::Duration;

/// A running sum. Whether it overflows never depends on the order of its parts, and so not on hints.
pub trait Total: Copy + Default + Send + Sync + 'static {
    /// What `Sum` gives.
    type Sum: Copy + Send + Sync + 'static;

    fn plus(self, other: Self) -> Option<Self>;
    fn sum(self) -> Option<Self::Sum>;
    fn resume(sum: Self::Sum) -> Self;
}

macro_rules! total {
    ($($total:ty => $sum:ty, |$a:ident, $b:ident| $plus:expr;)*) => {$(
        impl Total for $total {
            type Sum = $sum;

            #[inline(always)]
            fn plus(self, $b: Self) -> Option<Self> {
                let $a = self;
                $plus
            }
            #[inline]
            fn sum(self) -> Option<$sum> {
                self.try_into().ok()
            }
            fn resume(sum: $sum) -> Self {
                sum.into()
            }
        }
    )*};
}
total! {
    u64 => u64, |a, b| a.checked_add(b);
    u128 => u128, |a, b| a.checked_add(b);
    // A signed sum may pass the limit and come back. It would take 2^63 rows to overflow this.
    i128 => i64, |a, b| Some(a.wrapping_add(b));
    f64 => f64, |a, b| Some(a + b);
    Duration => Duration, |a, b| a.checked_add(b);
}

/// What `Sum` can add up.
pub trait Addend {
    type Total: Total;

    fn widen(self) -> Self::Total;
}

/// What `Mean` can average. Integers are added exactly, and divided once.
pub trait Averaged {
    type Total: Total;

    fn widen(self) -> Self::Total;
    fn to_float(total: Self::Total) -> f64;
}

macro_rules! numbers {
    ($($($number:ty),* => $sum_total:ty $(, $mean_total:ty)?;)*) => {$(
        numbers!(@each [$($number),*] $sum_total, [$($mean_total)?]);
    )*};
    (@each [$($number:ty),*] $sum_total:ty, $mean:tt) => {$(
        impl Addend for $number {
            type Total = $sum_total;

            #[inline(always)]
            fn widen(self) -> $sum_total {
                self as $sum_total
            }
        }
        numbers!(@mean $number, $mean);
    )*};
    (@mean $number:ty, []) => {};
    (@mean $number:ty, [$total:ty]) => {
        impl Averaged for $number {
            type Total = $total;

            #[inline(always)]
            fn widen(self) -> $total {
                self as $total
            }
            fn to_float(total: $total) -> f64 {
                total as f64
            }
        }
    };
}
numbers! {
    u8, u16, u32, u64, usize => u64, i128;
    i8, i16, i32, i64, isize => i128, i128;
    f32, f64 => f64, f64;
    u128 => u128;
    Duration => Duration;
}
