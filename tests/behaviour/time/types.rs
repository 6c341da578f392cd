//! A window's bounds have the type of the time.

use std::fmt::Debug;
use std::time::{Duration, UNIX_EPOCH};

use trident::prelude::*;

use crate::support::Finish;

/// A test of the hours on both sides of 1970. `$time` makes a time from seconds since then.
macro_rules! counts_hours {
    ($(#[$attribute:meta])* $name:ident, $type:ty, $time:expr) => {
        #[test]
        $(#[$attribute])*
        fn $name() {
            let (time, mut counts): (fn(i64) -> $type, _) = ($time, Vec::new());
            trident! {
                spout events(at: $type) = iter([-3601, -3600, -1, 0, 3599].map(time));
                let (timely, _) = events.event_time(at, Duration::ZERO);
                timely.tumbling_window(Duration::from_secs(3600)).aggregate(n = Count()).sink(&mut counts);
            }
            .succeeds();
            assert_hours(counts, time);
        }
    };
}

fn assert_hours<T: PartialEq + Debug>(counts: Vec<(u64, T, T)>, time: fn(i64) -> T) {
    assert_eq!(
        counts,
        [(1, -7200), (2, -3600), (2, 0)].map(|(n, start)| (n, time(start), time(start + 3600)))
    );
}

counts_hours!(system_time, std::time::SystemTime, |seconds| {
    UNIX_EPOCH - Duration::from_secs(7200) + Duration::from_secs((seconds + 7200) as u64)
});
counts_hours!(
    #[cfg(feature = "jiff")]
    jiff_timestamp,
    jiff::Timestamp,
    |seconds| jiff::Timestamp::from_second(seconds).unwrap()
);
counts_hours!(
    #[cfg(feature = "jiff")]
    jiff_civil_time,
    jiff::civil::DateTime,
    |seconds| jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0) + jiff::SignedDuration::from_secs(seconds)
);
counts_hours!(
    #[cfg(feature = "chrono")]
    chrono_utc,
    chrono::DateTime<chrono::Utc>,
    |seconds| chrono::DateTime::from_timestamp(seconds, 0).unwrap()
);
counts_hours!(
    #[cfg(feature = "chrono")]
    chrono_naive,
    chrono::NaiveDateTime,
    |seconds| chrono::DateTime::from_timestamp(seconds, 0).unwrap().naive_utc()
);
