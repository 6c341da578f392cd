//! The limits of `event_time`.

use std::time::Duration;

use super::{Nanos, nanos};

/// How `event_time` treats rows that are behind or ahead, and partitions that are silent. A plain `Duration`
/// stands for `Lateness::new` of it.
///
/// ```
/// use std::time::{Duration, SystemTime};
/// use trident::prelude::*;
///
/// let lateness = Lateness::new(Duration::from_secs(5)).max_ahead(Duration::from_secs(60));
/// let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
/// let report = trident! {
///     spout events(at: SystemTime) = iter([now, now + hour, now - hour]);
///     let (timely, _) = events.event_time(at, lateness);
///     timely.debug();
/// }
/// .run()?;
/// assert_eq!(report.late, 2);
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Lateness {
    pub(crate) max_delay: Nanos,
    pub(crate) max_ahead: Nanos,
    pub(crate) idle_after: Nanos,
    pub(crate) follows_clock: bool,
}

impl Lateness {
    /// A row is late if it is more than `max_delay` behind the newest before it in its spout partition.
    pub fn new(max_delay: Duration) -> Self {
        let (max_ahead, idle_after) = (nanos(Duration::from_hours(24)), nanos(Duration::from_secs(10)));
        Self { max_delay: nanos(max_delay), max_ahead, idle_after, follows_clock: false }
    }

    /// A row further than this ahead of the clock is late too, and moves no time. By default a day.
    pub fn max_ahead(self, limit: Duration) -> Self {
        Self { max_ahead: nanos(limit), ..self }
    }

    /// A partition that is caught up and silent for this long stops holding windows back. By default 10 s.
    pub fn idle_after(self, silence: Duration) -> Self {
        Self { idle_after: nanos(silence), ..self }
    }

    /// While every partition is idle, time is the clock's minus `max_delay`, so the last windows fire without
    /// more input. For events that are stamped as they happen.
    pub fn follow_clock(self) -> Self {
        Self { follows_clock: true, ..self }
    }
}

impl From<Duration> for Lateness {
    fn from(max_delay: Duration) -> Self {
        Self::new(max_delay)
    }
}
