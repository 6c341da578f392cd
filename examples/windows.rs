//! Event time, late rows, windows and joins, on two minutes in the life of a web shop.
//!
//! `cargo run --example windows`

use std::time::Duration;

use trident::Result;
use trident::prelude::*;

/// Who clicked at which second, in the order in which the clicks arrive.
const CLICKS: [(&str, i64); 8] = [
    ("ann", 5),
    ("bo", 20),
    ("ann", 32),
    ("ann", 25), // 7 seconds behind the newest: in time
    ("bo", 50),
    ("cy", 28), // 22 seconds behind: late
    ("cy", 65),
    ("ann", 100),
];

/// Who ordered at which second.
const ORDERS: [(&str, i64); 3] = [("ann", 40), ("di", 55), ("cy", 110)];

/// How far behind the newest row another may be. Each window waits this long past its end.
const MAX_DELAY: Duration = Duration::from_secs(10);

const HALF_MINUTE: Duration = Duration::from_secs(30);
const MINUTE: Duration = Duration::from_secs(60);

/// A time needs a unit, so a bare number will not do.
fn timed(rows: &[(&'static str, i64)]) -> impl Iterator<Item = (&'static str, Millis)> {
    rows.iter().map(|&(user, second)| (user, Millis(second * 1000)))
}

fn second(time: Millis) -> i64 {
    time.0 / 1000
}

/// `event_time` forks a stream into the rows that windows will count, and those that came too late.
fn late_clicks() -> Result<Vec<(String, i64)>> {
    let mut rows = Vec::new();
    trident! {
        spout clicks(user: String, at: Millis) = iter(timed(&CLICKS));

        let (_, late) = clicks.event_time(at, MAX_DELAY);
        late.with(at = |at| second(at)).project(user, at).sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

/// A row counts where its time puts it, whenever it arrives. A window's result happens at the window's last
/// instant, so a second window rolls the half minutes up into minutes.
///
/// ```text
/// second   0            30           60           90           120
/// clicks   | 5  20  25  | 32  50     | 65         | 100        |
/// halves   | 3          | 2          | 1          | 1          |
/// minutes  | 5                       | 2                       |
/// ```
fn clicks_per_half_minute_and_minute() -> Result<[Vec<(i64, u64)>; 2]> {
    let (mut per_half, mut per_minute) = (Vec::new(), Vec::new());
    trident! {
        spout clicks(user: String, at: Millis) = iter(timed(&CLICKS));

        let (timely, _) = clicks.event_time(at, MAX_DELAY);
        let halves = timely.tumbling_window(HALF_MINUTE).aggregate(count = Count());
        let minutes = halves.tumbling_window(MINUTE).aggregate(count = Sum(count));

        halves.for_each(|window_start, count| per_half.push((second(window_start), count)));
        minutes.for_each(|window_start, count| per_minute.push((second(window_start), count)));
    }
    .run()?;
    Ok([per_half, per_minute])
}

/// A session lasts until its user has paused for the gap. Gives each one's user, start and clicks.
fn visits() -> Result<Vec<(String, i64, u64)>> {
    let mut rows = Vec::new();
    trident! {
        spout clicks(user: String, at: Millis) = iter(timed(&CLICKS));

        let (timely, _) = clicks.event_time(at, MAX_DELAY);
        timely
            .group_by(user)
            .session_window(MINUTE)
            .aggregate(count = Count())
            .with(start = |window_start| second(window_start))
            .project(user, start, count)
            .sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

/// Each order, with its user's clicks in the same minute. Both sides of a join name the same window.
fn orders_with_clicks() -> Result<Vec<(String, Option<u64>)>> {
    let mut rows = Vec::new();
    trident! {
        spout clicks(user: String, at: Millis) = iter(timed(&CLICKS));
        spout orders(user: String, at: Millis) = iter(timed(&ORDERS));

        let (clicks, _) = clicks.event_time(at, MAX_DELAY);
        let (orders, _) = orders.event_time(at, MAX_DELAY);
        let counts = clicks.tumbling_window(MINUTE).group_by(user).aggregate(count = Count());
        orders.tumbling_window(MINUTE).left_join(counts, user).project(user, count).sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

/// `within` needs no window, so it also finds pairs that a window's edge would part.
fn clicks_near_orders() -> Result<Vec<(String, i64)>> {
    let mut rows = Vec::new();
    trident! {
        spout clicks(user: String, clicked: Millis) = iter(timed(&CLICKS));
        spout orders(user: String, ordered: Millis) = iter(timed(&ORDERS));

        let (clicks, _) = clicks.event_time(clicked, MAX_DELAY);
        let (orders, _) = orders.event_time(ordered, MAX_DELAY);
        orders
            .join(clicks, user)
            .within(HALF_MINUTE)
            .with(lead = |clicked, ordered| second(ordered) - second(clicked))
            .project(user, lead)
            .sink(&mut rows);
    }
    .run()?;
    rows.sort();
    Ok(rows)
}

fn main() -> Result<()> {
    let [per_half, per_minute] = clicks_per_half_minute_and_minute()?;
    println!("late clicks: {:?}", late_clicks()?);
    println!("clicks per half minute: {per_half:?}");
    println!("clicks per minute: {per_minute:?}");
    println!("visits: {:?}", visits()?);
    println!("orders, with the clicks of their minute: {:?}", orders_with_clicks()?);
    println!("seconds from a click to an order: {:?}", clicks_near_orders()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_click_is_late() {
        assert_eq!(late_clicks().unwrap(), [("cy".into(), 28)]);
    }

    #[test]
    fn half_minutes_roll_up_into_minutes() {
        let [per_half, per_minute] = clicks_per_half_minute_and_minute().unwrap();
        assert_eq!(per_half, [(0, 3), (30, 2), (60, 1), (90, 1)]);
        assert_eq!(per_minute, [(0, 5), (60, 2)]);
    }

    #[test]
    fn a_long_pause_starts_a_new_visit() {
        let expected = [("ann", 5, 3), ("bo", 20, 2), ("cy", 65, 1), ("ann", 100, 1)];
        assert_eq!(visits().unwrap(), expected.map(|(user, start, count)| (user.to_owned(), start, count)));
    }

    #[test]
    fn an_order_without_clicks_is_kept() {
        let expected = [("ann", Some(3)), ("di", None), ("cy", Some(1))];
        assert_eq!(orders_with_clicks().unwrap(), expected.map(|(user, count)| (user.to_owned(), count)));
    }

    #[test]
    fn only_near_clicks_pair_with_an_order() {
        assert_eq!(clicks_near_orders().unwrap(), [("ann".into(), 8), ("ann".into(), 15)]);
    }
}
