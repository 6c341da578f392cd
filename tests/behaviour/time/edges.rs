//! Window bounds, extreme times, and sizes that make no sense.

use std::time::Duration;

use trident::prelude::*;

use super::{ms, second, seconds};
use crate::support::{Finish, Recorder};

/// Each window's start, end and count.
fn count(times: &[i64], size: Duration, slide: Duration) -> trident::Result<Vec<(i64, i64, u64)>> {
    let (_deadline, mut counts) = (crate::support::deadline(), Vec::new());
    trident! {
        spout events(at: Millis) = iter(times.iter().copied().map(Millis));
        let (timely, _) = events.event_time(at, Lateness::new(Duration::MAX).max_ahead(Duration::MAX));
        timely
            .sliding_window(size, slide)
            .aggregate(n = Count())
            .for_each(|window_start, window_end, n| counts.push((window_start.0, window_end.0, n)));
    }
    .run()?;
    Ok(counts)
}

#[test]
fn windows_before_1970_are_aligned_like_the_others() {
    assert_eq!(count(&[-11, -10, -1, 0], ms(10), ms(10)).unwrap(), [(-20, -10, 1), (-10, 0, 2), (0, 10, 1)]);
}

#[test]
fn a_row_is_in_exactly_the_windows_that_contain_it() {
    let starts = |time| Vec::from_iter(count(&[time], ms(1000), ms(300)).unwrap().iter().map(|it| it.0));
    assert_eq!(starts(900), [0, 300, 600, 900]);
    assert_eq!(starts(999), [0, 300, 600, 900]);
    assert_eq!(starts(1000), [300, 600, 900]);
    assert_eq!(starts(1199), [300, 600, 900]);
    assert_eq!(starts(-1), [-900, -600, -300]);
}

#[test]
fn an_extreme_time_is_an_error_and_never_wraps() {
    const LAST: i64 = i64::MAX / 1_000_000;
    for time in [i64::MAX, LAST + 1, LAST, -LAST, -LAST - 1, i64::MIN] {
        for slide in [ms(10), ms(3)] {
            let error = count(&[0, time], ms(10), slide).unwrap_err();
            assert!(!error.is_panic() && error.to_string().contains("1678"), "{time}: {error}");
        }
    }
    assert_eq!(count(&[LAST - 104], ms(10), ms(10)).unwrap(), [(LAST - 104, LAST - 94, 1)]);
}

#[test]
fn a_size_slide_or_gap_of_zero_is_refused() {
    let rows = |size, slide| {
        trident! {
            spout numbers(n: u32) = iter([1]);
            numbers.sliding_window(Rows(size), Rows(slide)).aggregate(count = Count()).debug();
        }
        .fails()
    };
    let session = trident! {
        spout numbers(n: u32) = iter([1]);
        numbers.clock_time().group_by(n).session_window(Duration::ZERO).aggregate(count = Count()).debug();
    };
    for (error, what) in [
        (count(&[1], ms(0), ms(1)).unwrap_err(), "size"),
        (count(&[1], ms(1), ms(0)).unwrap_err(), "slide"),
        (rows(0, 1), "size"),
        (rows(1, 0), "slide"),
        (session.fails(), "gap"),
    ] {
        let text = error.to_string();
        assert!(text.contains(what) && text.contains("more than zero") && text.contains("_window"), "{text}");
    }
}

#[test]
fn a_window_finer_than_its_time_is_refused() {
    let error = count(&[1], Duration::from_micros(1500), ms(1)).unwrap_err().to_string();
    assert!(error.contains("steps of 1ms") && error.contains("1.5ms"), "{error}");
}

#[test]
fn a_row_out_of_order_bridges_two_sessions() {
    let mut sessions = Vec::new();
    let rows = [("a", 0), ("b", 16), ("c", 1), ("d", 8), ("e", 26)];
    trident! {
        spout events(letter: String, at: Millis) = FixedBatch::new(1, rows.map(|(letter, at)| (letter, Millis(at))));
        let (timely, _) = events.with(user = || 7).event_time(at, ms(20));
        timely
            .group_by(user)
            .session_window(ms(10))
            .aggregate(text = fold(String::new(), |text, letter| text + letter))
            .sink(&mut sessions);
    }
    .succeeds();
    assert_eq!(
        sessions,
        [(7, "abcd".into(), Millis(0), Millis(26)), (7, "e".into(), Millis(26), Millis(36))]
    );
}

#[test]
fn a_roll_up_loses_nothing_and_fires_with_its_last_part() {
    let mut totals = Recorder::new();
    let report = trident! {
        spout events(at: Millis) = FixedBatch::new(11, (0..30).map(Millis));
        let (timely, _) = events.event_time(at, Duration::ZERO);
        timely
            .tumbling_window(ms(5))
            .aggregate(n = Count())
            .tumbling_window(ms(10))
            .aggregate(total = Sum(n))
            .map((start, total) = |window_start, total| (window_start.0, total))
            .sink(&mut totals);
    }
    .succeeds();
    let totals = totals.into_batches();
    assert_eq!(totals[..2], [[(0, 10)], [(10, 10)]]);
    assert_eq!((totals[2..].concat(), report.late), (vec![(20, 10)], 0));
}

#[test]
fn a_row_dated_2099_is_late_and_changes_nothing_else() {
    const TODAY: u64 = 1_800_000_000;
    const IN_2099: u64 = 4_080_000_000;
    for (batch_size, tasks) in [(1, 1), (5, 1), (5, 3)] {
        let (mut counts, mut strays) = (Vec::new(), Vec::new());
        let times = [TODAY, TODAY + 1, IN_2099, TODAY + 2, TODAY + 10].map(second);
        let report = trident! {
            spout events(at: std::time::SystemTime) = FixedBatch::new(batch_size, times);
            let (timely, late) = events.event_time(at, Duration::ZERO);
            timely.tumbling_window(seconds(10)).aggregate(n = Count()).project(window_start, n).sink(&mut counts);
            late.sink(&mut strays);
        }
        .parallelism(tasks)
        .clock(&ManualClock::new(second(TODAY)))
        .succeeds();
        assert_eq!(counts, [(second(TODAY), 3), (second(TODAY + 10), 1)]);
        assert_eq!((strays, report.late), (vec![second(IN_2099)], 1));
    }
}

#[test]
fn max_ahead_moves_the_limit() {
    let mut strays = Vec::new();
    trident! {
        spout events(at: Millis) = iter([1_005, 1_006, 1_005].map(Millis));
        let (_, late) = events.event_time(at, Lateness::new(Duration::ZERO).max_ahead(ms(5)));
        late.sink(&mut strays);
    }
    .clock(&ManualClock::new(second(1)))
    .succeeds();
    assert_eq!(strays, [Millis(1_006)]);
}
