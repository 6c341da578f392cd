//! The type checks of times and windows. See the parent module for how they work.

use std::time::Duration;

use super::Never;
use crate::time::{Lateness, Stamp, Time};
use crate::window::Rows;

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a time",
    label = "this field is the rows' time",
    note = "a number needs its unit: `.with(at = |ms| Millis(ms))`; for an `Option`, drop the rows without one first",
    note = "a time is a `SystemTime`, `Millis`, or a jiff or chrono type if the feature of that name is on"
)]
pub trait IsTime<Marker> {
    type Stamp;

    fn stamp(self) -> Self::Stamp;
}

#[diagnostic::do_not_recommend]
impl<T: Time> IsTime<()> for T {
    type Stamp = Stamp<T>;

    #[inline(always)]
    fn stamp(self) -> Stamp<T> {
        Stamp::new(self.to_nanos())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Never> IsTime<bool> for T {
    type Stamp = ();

    fn stamp(self) {}
}

#[inline(always)]
pub fn stamp<T: IsTime<Marker>, Marker>(time: T) -> T::Stamp {
    time.stamp()
}

/// Declares a trait for the types that may stand for a `$value`.
macro_rules! stands_for {
    ($(#[$message:meta] $trait:ident -> $value:ty: $($type:ty),*;)*) => {$(
        #[$message]
        pub trait $trait {
            fn value(self) -> $value;
        }
        $(
            #[diagnostic::do_not_recommend]
            impl $trait for $type {
                fn value(self) -> $value {
                    self.into()
                }
            }
        )*
    )*};
}
stands_for! {
    #[diagnostic::on_unimplemented(
        message = "expected a `Duration`, not `{Self}`",
        label = "write a length of time, such as `Duration::from_secs(60)`",
        note = "a tumbling or sliding window can also count rows; write `Rows(n)` in this place then"
    )]
    IsDuration -> Duration: Duration;
    #[diagnostic::on_unimplemented(
        message = "expected `Rows(n)`, not `{Self}`",
        label = "a window's size and slide are both rows, or both time"
    )]
    IsRows -> Rows: Rows;
    #[diagnostic::on_unimplemented(
        message = "this stream has no time, so its windows are `Rows(n)`, not `{Self}`",
        label = "a window of a `Duration` needs a time",
        note = "give the stream one first: `clock_time()`, or `let (timely, late) = ….event_time(at, max_delay);`"
    )]
    NeedsNoTime -> Rows: Rows;
    #[diagnostic::on_unimplemented(
        message = "expected a `Duration` or a `Lateness`, not `{Self}`",
        label = "write how far a row may be behind, such as `Duration::from_secs(5)`"
    )]
    IsLateness -> Lateness: Lateness, Duration;
}

pub fn duration(length: impl IsDuration) -> Duration {
    length.value()
}

pub fn rows(length: impl IsRows) -> Rows {
    length.value()
}

pub fn rows_without_time(length: impl NeedsNoTime) -> Rows {
    length.value()
}

pub fn lateness(limits: impl IsLateness) -> Lateness {
    limits.value()
}
