//! Time. Inside the runtime it is always nanoseconds since 1970 in an `i64`, which spans the years 1678 to 2261.
//!
//! A row carries its time as a hidden [`Stamp`] field. How far time has come is not sent with the rows: the
//! streams that meet share one [`Timeline`], which has a watermark for each batch.

pub(crate) mod clock;
mod event_time;
mod fired;
mod lateness;
pub(crate) mod timeline;
mod types;

use std::marker::PhantomData;
use std::time::Duration;

pub use clock::ManualClock;
pub use event_time::EventTime;
pub(crate) use fired::Fired;
pub use lateness::Lateness;
pub use timeline::Timeline;
pub use types::{Millis, Time};

/// Nanoseconds since 1970, or a number of them.
pub(crate) type Nanos = i64;

/// A duration too long for the range counts as forever.
pub(crate) fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(Nanos::MAX)
}

/// `time` minus `delay`, where the longest delay reaches back to the beginning from any time.
#[inline(always)]
pub(crate) fn before(time: Nanos, delay: Nanos) -> Nanos {
    time.saturating_sub_unsigned(if delay == Nanos::MAX { u64::MAX } else { delay.unsigned_abs() })
}

/// A row's time. `T` is the type that it was given in, which its window's bounds will have.
pub struct Stamp<T>(pub(crate) Nanos, PhantomData<fn() -> T>);

/// A half-open window, of time or (if `T` is `u64`) of row numbers.
pub struct Window<T> {
    pub(crate) span: Span,
    bounds: PhantomData<fn() -> T>,
}

/// Spans sort in the order in which they close.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub(crate) end: Nanos,
    pub(crate) start: Nanos,
}

macro_rules! copy {
    ($($type:ident),*) => {$(
        impl<T> Clone for $type<T> {
            fn clone(&self) -> Self {
                *self
            }
        }
        impl<T> Copy for $type<T> {}
    )*};
}
copy!(Stamp, Window);

impl<T> Stamp<T> {
    #[inline(always)]
    pub(crate) fn new(time: Nanos) -> Self {
        Self(time, PhantomData)
    }
}

/// The type of `window_start` and `window_end`.
pub trait Bound: 'static {
    /// The smallest step that it can show.
    const STEP: Nanos;

    fn at(position: Nanos) -> Self;
}

impl<T: Time> Bound for T {
    const STEP: Nanos = T::STEP;

    #[inline]
    fn at(time: Nanos) -> T {
        T::from_nanos(time)
    }
}

impl Bound for u64 {
    const STEP: Nanos = 1;

    fn at(row: Nanos) -> u64 {
        row.unsigned_abs()
    }
}

impl<T> Window<T> {
    #[inline(always)]
    pub(crate) fn new(span: Span) -> Self {
        Self { span, bounds: PhantomData }
    }
}

/// A window's start, its end, and the time of its results: its last instant.
#[inline(always)]
pub fn bounds<T: Bound>(window: Window<T>) -> (T, T, Stamp<T>) {
    (T::at(window.span.start), T::at(window.span.end), Stamp::new(window.span.end - 1))
}

/// What tells an operator which scope a row is in: its time, the window that an earlier operator put it in, or
/// nothing.
pub trait Moment: Copy + Send + Sync + 'static {
    type Bound: Bound;
    const IS_WINDOW: bool = false;

    /// For a time, only `start` counts.
    fn span(self) -> Span;
}

impl<T: Bound> Moment for Stamp<T> {
    type Bound = T;

    #[inline(always)]
    fn span(self) -> Span {
        Span { start: self.0, end: self.0 }
    }
}

impl<T: Bound> Moment for Window<T> {
    type Bound = T;
    const IS_WINDOW: bool = true;

    #[inline(always)]
    fn span(self) -> Span {
        self.span
    }
}

impl Moment for () {
    type Bound = u64;

    #[inline(always)]
    fn span(self) -> Span {
        Span::default()
    }
}
