//! Windows among the other operations.

use trident::prelude::*;

use super::model::{self, Span, by_key, grouped, spans, sum};
use super::{Event, Keys, check, ms};

fn counted<T>(rows: impl IntoIterator<Item = (Span, T)>) -> Vec<(u64, Millis, Millis)> {
    let windows = grouped(rows).into_iter();
    windows.map(|((start, end), rows)| (rows.len() as u64, Millis(start), Millis(end))).collect()
}

#[test]
fn merged_streams_share_their_sessions() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout a(Event { n, at, .. }) = case.left.spout();
                spout b(Event { n, at, .. }) = case.right.spout();
                let (a, _) = a.event_time(at, case.left.max_delay());
                let (b, _) = b.event_time(at, case.right.max_delay());
                a.merge(b).session_window(ms(case.size)).aggregate(total = Sum(n)).sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let sessions = model::sessions(case, &[case.left.timely(), case.right.timely()].concat());
            sessions.iter().map(|((start, end), rows)| (sum(rows), Millis(*start), Millis(*end))).collect()
        },
    );
}

#[test]
fn the_tasks_shares_of_a_window_add_up() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout events(Event { at, .. }) = case.left.spout();
                let (timely, _) = events.event_time(at, case.left.max_delay());
                timely
                    .sliding_window(ms(case.size), ms(case.slide))
                    .partition_aggregate(share = Count())
                    .aggregate(count = Sum(share))
                    .sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            counted(
                case.left
                    .timely()
                    .iter()
                    .flat_map(|row| spans(row.at.0, case.size, case.slide))
                    .map(|span| (span, ())),
            )
        },
    );
}

#[test]
fn rows_keep_their_time_through_each_scan_and_lookup() {
    check(
        Keys::Shared,
        |case, out| {
            let seen = State::<String, u32>::new("seen");
            trident! {
                spout a(Event { key, at, .. }) = case.left.spout();
                spout b(Event { id, key, .. }) = case.right.spout();
                let (timely, _) = a.event_time(at, case.left.max_delay());
                timely
                    .each(copy = || 0..2)
                    .group_by(key)
                    .scan(&seen, before = |slot, copy| [slot.replace(copy)])
                    .sliding_window(ms(case.size), ms(case.slide))
                    .lookup(b, key)
                    .map(known = |id| id.map(|_| 1u8))
                    .aggregate(count = Count(known))
                    .filter(|count| count > 0)
                    .sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let table = case.right.rows();
            let known = case.left.timely().into_iter().filter(|row| table.iter().any(|it| it.key == row.key));
            counted(
                known.flat_map(|row| spans(row.at.0, case.size, case.slide)).flat_map(|span| [(span, ()); 2]),
            )
        },
    );
}

#[test]
fn sessions_are_counted_into_a_state() {
    check(
        Keys::Shared,
        |case, out| {
            let visits = State::new("visits");
            trident! {
                spout events(Event { key, at, .. }) = case.left.spout();
                let (timely, _) = events.event_time(at, case.left.max_delay());
                timely
                    .group_by(key)
                    .session_window(ms(case.size))
                    .aggregate(rows = Count())
                    .group_by(key)
                    .persistent_aggregate(&visits, count = Count())
                    .whole_input()
                    .group_by(key)
                    .aggregate(count = Max(count))
                    .sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let keys = by_key(&case.left.timely()).into_iter();
            keys.map(|(key, rows)| (key, model::sessions(case, &rows).len() as u64)).collect()
        },
    );
}

#[test]
fn two_aggregates_and_a_third_stream_join_in_one_window() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout a(Event { id, key, n, at, .. }) = case.left.spout();
                spout b(Event { key, at, .. }) = case.right.spout();
                let (a, _) = a.event_time(at, case.left.max_delay());
                let (b, _) = b.event_time(at, case.right.max_delay());
                let rows = a.sliding_window(ms(case.size), ms(case.slide));
                let totals = rows.group_by(key).aggregate(total = Sum(n));
                let counts = b.sliding_window(ms(case.size), ms(case.slide)).group_by(key).aggregate(count = Count());
                totals.left_join(counts, key).join(rows, key).project(window_start, id, total, count).sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let (rights, mut all) = (case.right.timely(), Vec::new());
            for ((start, end), rows) in model::sliding(case, &case.left.timely()) {
                for (key, rows) in by_key(&rows) {
                    let count =
                        rights.iter().filter(|it| it.key == key && (start..end).contains(&it.at.0)).count();
                    let count = Some(count as u64).filter(|&count| count > 0);
                    all.extend(rows.iter().map(|row| (Millis(start), row.id, sum(&rows), count)));
                }
            }
            all
        },
    );
}

#[test]
fn a_row_without_a_partner_happens_when_its_last_chance_passes() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout a(Event { key, at, .. }) = case.left.spout();
                spout b(Event { id, key, at, .. }) = case.right.spout();
                let (a, _) = a.event_time(at, case.left.max_delay());
                let (b, _) = b.event_time(at, case.right.max_delay());
                let b = b.project(id, key);
                a.left_join(b, key)
                    .within(ms(case.size))
                    .filter(|id| id.is_none())
                    .tumbling_window(ms(case.slide))
                    .aggregate(count = Count())
                    .sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let rights = case.right.timely();
            let is_near = |a: &Event, b: &Event| a.key == b.key && (a.at.0 - b.at.0).abs() <= case.size;
            let alone = case.left.timely().into_iter().filter(|a| !rights.iter().any(|b| is_near(a, b)));
            counted(
                alone
                    .flat_map(|row| spans(row.at.0 + case.size, case.slide, case.slide))
                    .map(|span| (span, ())),
            )
        },
    );
}
