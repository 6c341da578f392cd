//! The types that an event's time may have.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{Nanos, nanos};

/// A type that `event_time` takes: `SystemTime` and [`Millis`]; with the feature `jiff`, `Timestamp` and
/// `civil::DateTime`; with `chrono`, `DateTime<Utc>` and `NaiveDateTime`. Times without a zone count as UTC.
///
/// ```
/// use trident::Time;
///
/// #[derive(Clone, Copy)]
/// struct Seconds(i64);
///
/// impl Time for Seconds {
///     const STEP: i64 = 1_000_000_000;
///
///     fn to_nanos(self) -> i64 {
///         self.0.saturating_mul(Self::STEP)
///     }
///     fn from_nanos(nanos: i64) -> Self {
///         Self(nanos.div_euclid(Self::STEP))
///     }
/// }
/// assert_eq!(Seconds::from_nanos(Seconds(-2).to_nanos()).0, -2);
/// ```
pub trait Time: Copy + Send + Sync + 'static {
    /// The smallest step that the type can show, in nanoseconds. Window sizes must be multiples of it.
    const STEP: i64 = 1;

    /// Nanoseconds since 1970; `i64::MIN` or `i64::MAX` if it is further away than that.
    fn to_nanos(self) -> i64;

    /// The inverse of `to_nanos`.
    fn from_nanos(nanos: i64) -> Self;
}

/// A time in milliseconds since 1970, as Kafka and JavaScript count it.
///
/// ```
/// use std::time::Duration;
/// use trident::prelude::*;
///
/// let mut counts = Vec::new();
/// trident! {
///     spout clicks(ms: i64) = iter([100, 900, 1_200]);
///     let (timely, _) = clicks.with(at = |ms| Millis(ms)).event_time(at, Duration::ZERO);
///     timely.tumbling_window(Duration::from_secs(1)).aggregate(n = Count()).sink(&mut counts);
/// }
/// .run()?;
/// assert_eq!(counts, [(2, Millis(0), Millis(1_000)), (1, Millis(1_000), Millis(2_000))]);
/// # Ok::<(), trident::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "checkpoint", derive(serde::Serialize, serde::Deserialize))]
pub struct Millis(pub i64);

impl Time for Millis {
    const STEP: Nanos = 1_000_000;

    #[inline(always)]
    fn to_nanos(self) -> Nanos {
        self.0.saturating_mul(Self::STEP)
    }
    #[inline]
    fn from_nanos(nanos: Nanos) -> Self {
        Self(nanos.div_euclid(Self::STEP))
    }
}

impl Time for SystemTime {
    #[inline]
    fn to_nanos(self) -> Nanos {
        self.duration_since(UNIX_EPOCH).map_or_else(|early| super::before(0, nanos(early.duration())), nanos)
    }
    fn from_nanos(nanos: Nanos) -> Self {
        let distance = Duration::from_nanos(nanos.unsigned_abs());
        if nanos < 0 { UNIX_EPOCH - distance } else { UNIX_EPOCH + distance }
    }
}

#[cfg(feature = "jiff")]
mod with_jiff {
    use jiff::tz::Offset;
    use jiff::{Timestamp, civil};

    use super::{Nanos, Time};

    impl Time for Timestamp {
        #[inline]
        fn to_nanos(self) -> Nanos {
            self.as_nanosecond().clamp(Nanos::MIN.into(), Nanos::MAX.into()) as Nanos
        }
        fn from_nanos(nanos: Nanos) -> Self {
            Self::from_nanosecond(nanos.into()).expect("jiff's range is the wider")
        }
    }

    impl Time for civil::DateTime {
        fn to_nanos(self) -> Nanos {
            let beyond = if self.year() < 0 { Nanos::MIN } else { Nanos::MAX };
            Offset::UTC.to_timestamp(self).map_or(beyond, Time::to_nanos)
        }
        fn from_nanos(nanos: Nanos) -> Self {
            Offset::UTC.to_datetime(Timestamp::from_nanos(nanos))
        }
    }
}

#[cfg(feature = "chrono")]
mod with_chrono {
    use chrono::{DateTime, NaiveDateTime, Utc};

    use super::{Nanos, Time};

    impl Time for DateTime<Utc> {
        #[inline]
        fn to_nanos(self) -> Nanos {
            self.timestamp_nanos_opt().unwrap_or(if self.timestamp() < 0 { Nanos::MIN } else { Nanos::MAX })
        }
        fn from_nanos(nanos: Nanos) -> Self {
            Self::from_timestamp_nanos(nanos)
        }
    }

    impl Time for NaiveDateTime {
        #[inline]
        fn to_nanos(self) -> Nanos {
            self.and_utc().to_nanos()
        }
        fn from_nanos(nanos: Nanos) -> Self {
            DateTime::from_nanos(nanos).naive_utc()
        }
    }
}
