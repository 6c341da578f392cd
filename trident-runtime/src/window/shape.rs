//! The sizes of windows, and which of them a time falls in.

use std::time::Duration;

use crate::fault::{Fault, Flow};
use crate::time::{Nanos, Span, Stamp, Window, nanos};

/// The most windows that one row may be in. Each of them gives a result.
const MOST_OVERLAP: Nanos = 1_000_000;

/// A number of rows, as the size or the slide of a window.
///
/// ```
/// use trident::prelude::*;
///
/// let mut sums = Vec::new();
/// trident! {
///     spout numbers(n: u32) = iter(1..=5);
///     numbers.tumbling_window(Rows(2)).aggregate(sum = Sum(n)).sink(&mut sums);
/// }
/// .run()?;
/// assert_eq!(sums, [(3, 0, 2), (7, 2, 4), (5, 4, 5)]);
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Time(Grid),
    Rows(Grid),
    Session { gap: Nanos },
}

/// Windows of `size` that start at every multiple of `slide`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) size: Nanos,
    pub(crate) slide: Nanos,
}

impl Shape {
    pub fn time(size: Duration, slide: Option<Duration>) -> Self {
        Self::Time(Grid { size: nanos(size), slide: nanos(slide.unwrap_or(size)) })
    }

    pub fn rows(size: Rows, slide: Option<Rows>) -> Self {
        let count = |Rows(rows)| rows.try_into().unwrap_or(Nanos::MAX);
        Self::Rows(Grid { size: count(size), slide: count(slide.unwrap_or(size)) })
    }

    pub fn session(gap: Duration) -> Self {
        Self::Session { gap: nanos(gap) }
    }

    pub(crate) fn check(self) -> Flow<Self> {
        let problem = match self {
            Self::Session { gap: 0 } => "the gap of a session must be more than zero".to_owned(),
            Self::Time(Grid { size: 0, .. }) | Self::Rows(Grid { size: 0, .. }) => {
                "the size of a window must be more than zero".to_owned()
            }
            Self::Time(Grid { slide: 0, .. }) | Self::Rows(Grid { slide: 0, .. }) => {
                "the slide of a window must be more than zero".to_owned()
            }
            Self::Time(Grid { size, slide }) if size / slide > MOST_OVERLAP => {
                format!(
                    "each row would be in {} windows, and the limit is {MOST_OVERLAP}; use a longer slide",
                    size / slide
                )
            }
            _ => return Ok(self),
        };
        Err(Fault::new(problem))
    }

    /// Refuses windows whose bounds the time's type, which counts in `step`s, could not show.
    pub(crate) fn check_step(self, step: Nanos) -> Flow {
        let lengths = match self {
            Self::Time(Grid { size, slide }) => [size, slide],
            Self::Session { gap } => [gap, gap],
            Self::Rows(_) => return Ok(()),
        };
        let duration = |length: Nanos| Duration::from_nanos(length.unsigned_abs());
        match lengths.into_iter().find(|&length| length % step != 0 && length != Nanos::MAX) {
            Some(odd) => Err(Fault::new(format!(
                "this stream's time counts in steps of {:?}, and {:?} is no multiple of that",
                duration(step),
                duration(odd)
            ))),
            None => Ok(()),
        }
    }

    /// The tumbling window of a time. Beyond the range of time it is cut short; an aggregate refuses that.
    #[inline(always)]
    pub fn around<T>(self, stamp: Stamp<T>) -> Window<T> {
        let size = if let Self::Time(grid) = self { grid.size.max(1) } else { 1 };
        let into = stamp.0.rem_euclid(size);
        Window::new(Span { start: stamp.0.saturating_sub(into), end: stamp.0.saturating_add(size - into) })
    }
}

#[cold]
pub(super) fn out_of_range() -> Fault {
    Fault::new("a row's window reaches beyond the years 1678 to 2261, which is the range of time")
}

impl Grid {
    pub(crate) fn tumbles(self) -> bool {
        self.size == self.slide
    }

    /// The longest span around `time` in which no window starts or ends: all its rows are in the same windows.
    pub(crate) fn pane(self, time: Nanos) -> Flow<Span> {
        let reach = self.size.max(self.slide);
        time.checked_sub(reach)
            .and(time.checked_add(reach))
            .filter(|&end| end < Nanos::MAX)
            .ok_or_else(out_of_range)?;
        let start = time - time.rem_euclid(self.slide);
        let ends_at = start + self.size % self.slide;
        Ok(if time < ends_at {
            Span { start, end: ends_at }
        } else {
            Span { start: ends_at, end: start + self.slide }
        })
    }

    /// The windows that hold `time`, which has passed [`Grid::pane`], earliest first.
    pub(crate) fn windows(self, time: Nanos) -> impl Iterator<Item = Span> {
        let too_early = time - self.size;
        let first = too_early + (self.slide - too_early.rem_euclid(self.slide));
        let starts = std::iter::successors(Some(first), move |start| start.checked_add(self.slide));
        starts
            .take_while(move |&start| start <= time)
            .map(move |start| Span { start, end: start + self.size })
    }
}
