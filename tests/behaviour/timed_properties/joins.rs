//! Every join in every scope, against nested loops.

use std::collections::BTreeSet;

use trident::prelude::*;

use super::model::{self, Span, by_key, grouped, spans};
use super::{Case, Event, Keys, check, ms};

/// The ids of a left and a right row.
type Pair = (Option<u32>, Option<u32>);

/// Whether the left and the right rows come out without a partner.
type Outer = [bool; 2];

fn pair(left: impl Into<Option<u32>>, right: impl Into<Option<u32>>) -> Pair {
    (left.into(), right.into())
}

fn pairs(
    lefts: &[&Event],
    rights: &[&Event],
    outer: Outer,
    meet: impl Fn(&Event, &Event) -> bool,
) -> Vec<Pair> {
    let mut pairs = Vec::new();
    for left in lefts {
        pairs.extend(rights.iter().filter(|right| meet(left, right)).map(|right| pair(left.id, right.id)));
        if outer[0] && !rights.iter().any(|right| meet(left, right)) {
            pairs.push(pair(left.id, None));
        }
    }
    let alone = rights.iter().filter(|right| outer[1] && !lefts.iter().any(|left| meet(left, right)));
    pairs.extend(alone.map(|right| pair(None, right.id)));
    pairs
}

fn same_key(left: &Event, right: &Event) -> bool {
    left.key == right.key
}

fn same_key_and_tag(left: &Event, right: &Event) -> bool {
    left.key == right.key && left.tag.is_some() && left.tag == right.tag
}

/// Each window in which either side has timely rows, with those of both.
fn both_sides(case: &Case, slide: i64) -> Vec<(Span, [Vec<&Event>; 2])> {
    let sides = [case.left.timely(), case.right.timely()];
    let all = BTreeSet::from_iter(sides.iter().flatten().flat_map(|row| spans(row.at.0, case.size, slide)));
    let inside = |(start, end): Span| {
        sides
            .each_ref()
            .map(|rows| rows.iter().copied().filter(|row| (start..end).contains(&row.at.0)).collect())
    };
    all.into_iter().map(|span| (span, inside(span))).collect()
}

fn pairs_per_window(case: &Case, slide: i64, outer: Outer) -> Vec<(Pair, Millis, Millis)> {
    let join = |((start, end), [lefts, rights]): (Span, [Vec<&Event>; 2])| {
        pairs(&lefts, &rights, outer, same_key_and_tag)
            .into_iter()
            .map(move |ids| (ids, Millis(start), Millis(end)))
    };
    both_sides(case, slide).into_iter().flat_map(join).collect()
}

/// A pipeline in which `lefts` and `rights` are the timely rows, whose ids are `left` and `right`.
macro_rules! timely {
    ($case:ident, $($rest:tt)*) => {
        trident! {
            spout a(Event { id, key, tag, at, .. }) = $case.left.spout();
            spout b(Event { id, key, tag, at, .. }) = $case.right.spout();
            let (a, _) = a.parallelism_hint($case.hints[0]).event_time(at, $case.left.max_delay());
            let (b, _) = b.parallelism_hint($case.hints[1]).event_time(at, $case.right.max_delay());
            let lefts = a.project(left = id, key, tag);
            let rights = b.project(tag, right = id, key);
            $($rest)*
        }
        .parallelism($case.hints[2])
    };
}

macro_rules! tests {
    ($join:ident, $outer:expr) => {
        mod $join {
            use super::*;

            #[test]
            fn per_batch_on_keys_of_different_names() {
                check(
                    Keys::Shared,
                    |case, out| {
                        trident! {
                            spout a(Event { id, key, tag, .. }) = case.left.spout();
                            spout b(Event { id, key, tag, .. }) = case.right.spout();
                            let b = b.parallelism_hint(case.hints[1]).project(right = id, name = key, tag);
                            a.parallelism_hint(case.hints[0])
                                .$join(b, key == name, tag)
                                .parallelism_hint(case.hints[2])
                                .map(ids = |id, right| pair(id, right))
                                .sink(out);
                        }
                    },
                    |case| {
                        let batches = case.left.partitions.iter().map(Vec::len).max().unwrap()
                            + case.right.partitions.iter().map(Vec::len).max().unwrap();
                        let join =
                            |n| pairs(&case.left.batch(n), &case.right.batch(n), $outer, same_key_and_tag);
                        (0..batches).flat_map(join).collect()
                    },
                );
            }

            #[test]
            fn over_the_whole_input() {
                check(
                    Keys::Shared,
                    |case, out| {
                        trident! {
                            spout a(Event { id, key, .. }) = case.left.spout();
                            spout b(Event { id, key, .. }) = case.right.spout();
                            let b = b.parallelism_hint(case.hints[1]).project(right = id, key).whole_input();
                            a.parallelism_hint(case.hints[0])
                                .whole_input()
                                .$join(b, key)
                                .parallelism_hint(case.hints[2])
                                .map(ids = |id, right| pair(id, right))
                                .sink(out);
                        }
                    },
                    |case| pairs(&case.left.rows(), &case.right.rows(), $outer, same_key),
                );
            }

            #[test]
            fn per_tumbling_window() {
                check(
                    Keys::Shared,
                    |case, out| {
                        timely! { case,
                            let rights = rights.tumbling_window(ms(case.size));
                            lefts
                                .tumbling_window(ms(case.size))
                                .$join(rights, key, tag)
                                .with(ids = |left, right| pair(left, right))
                                .project(ids, window_start, window_end)
                                .sink(out);
                        }
                    },
                    |case| pairs_per_window(case, case.size, $outer),
                );
            }

            #[test]
            fn per_sliding_window() {
                check(
                    Keys::Shared,
                    |case, out| {
                        timely! { case,
                            let rights = rights.sliding_window(ms(case.size), ms(case.slide));
                            lefts
                                .sliding_window(ms(case.size), ms(case.slide))
                                .$join(rights, key, tag)
                                .with(ids = |left, right| pair(left, right))
                                .project(ids, window_start, window_end)
                                .sink(out);
                        }
                    },
                    |case| pairs_per_window(case, case.slide, $outer),
                );
            }

            #[test]
            fn with_one_side_aggregated_in_the_window() {
                check(
                    Keys::Shared,
                    |case, out| {
                        timely! { case,
                            let newest = rights
                                .sliding_window(ms(case.size), ms(case.slide))
                                .group_by(key)
                                .aggregate(right = Max(right));
                            lefts
                                .sliding_window(ms(case.size), ms(case.slide))
                                .$join(newest, key)
                                .with(ids = |left, right| pair(left, right))
                                .project(ids, window_start)
                                .sink(out);
                        }
                    },
                    |case| {
                        let join = |((start, _), [lefts, rights]): (Span, [Vec<&Event>; 2])| {
                            let keys = by_key(&rights).into_iter();
                            let newest =
                                Vec::from_iter(keys.flat_map(|it| it.1.into_iter().max_by_key(|row| row.id)));
                            pairs(&lefts, &newest, $outer, same_key)
                                .into_iter()
                                .map(move |ids| (ids, Millis(start)))
                        };
                        both_sides(case, case.slide).into_iter().flat_map(join).collect()
                    },
                );
            }

            #[test]
            fn within_a_distance() {
                check(
                    Keys::Shared,
                    |case, out| {
                        timely! { case,
                            lefts
                                .$join(rights, key, tag)
                                .within(ms(case.size - 1))
                                .map(ids = |left, right| pair(left, right))
                                .sink(out);
                        }
                    },
                    |case| {
                        pairs(&case.left.timely(), &case.right.timely(), $outer, |left, right| {
                            same_key_and_tag(left, right) && (left.at.0 - right.at.0).abs() < case.size
                        })
                    },
                );
            }
        }
    };
}

tests!(join, [false, false]);
tests!(left_join, [true, false]);
tests!(outer_join, [true, true]);

#[test]
fn the_pairs_of_a_window_are_aggregated_in_it() {
    check(
        Keys::Shared,
        |case, out| {
            timely! { case,
                let rights = rights.sliding_window(ms(case.size), ms(case.slide));
                lefts
                    .sliding_window(ms(case.size), ms(case.slide))
                    .left_join(rights, key, tag)
                    .aggregate(count = Count())
                    .sink(out);
            }
        },
        |case| {
            let pairs = pairs_per_window(case, case.slide, [true, false]).into_iter();
            let windows = grouped(pairs.map(|(ids, start, end)| ((start, end), ids))).into_iter();
            windows.map(|((start, end), pairs)| (pairs.len() as u64, start, end)).collect()
        },
    );
}

#[test]
fn a_pair_from_within_has_the_later_time() {
    check(
        Keys::Shared,
        |case, out| {
            timely! { case,
                lefts
                    .join(rights, key, tag)
                    .within(ms(case.size))
                    .tumbling_window(ms(case.slide))
                    .aggregate(count = Count())
                    .sink(out);
            }
        },
        |case| {
            let (lefts, rights) = (case.left.timely(), case.right.timely());
            let all = lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)));
            let near = all.filter(|(a, b)| same_key_and_tag(a, b) && (a.at.0 - b.at.0).abs() <= case.size);
            let windows = near.flat_map(|(a, b)| spans(a.at.max(b.at).0, case.slide, case.slide));
            let windows = grouped(windows.map(|span| (span, ()))).into_iter();
            windows.map(|((start, end), pairs)| (pairs.len() as u64, Millis(start), Millis(end))).collect()
        },
    );
}

#[test]
fn a_stream_joins_itself_within_a_distance() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout events(Event { id, key, tag, at, .. }) = case.left.spout();
                let (timely, _) = events.event_time(at, case.left.max_delay());
                let again = timely.shuffle().project(right = id, key, tag);
                timely.outer_join(again, key, tag).within(ms(case.slide)).map(ids = |id, right| pair(id, right)).sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let rows = case.left.timely();
            pairs(&rows, &rows, [true, true], |a, b| {
                same_key_and_tag(a, b) && (a.at.0 - b.at.0).abs() <= case.slide
            })
        },
    );
}

#[test]
fn a_stream_joins_its_own_aggregate_per_window() {
    check(
        Keys::Shared,
        |case, out| {
            trident! {
                spout events(Event { id, key, at, .. }) = case.left.spout();
                let (timely, _) = events.event_time(at, case.left.max_delay());
                let windowed = timely.tumbling_window(ms(case.size));
                let counts = windowed.group_by(key).aggregate(count = Count());
                counts.join(windowed, key).project(id, count).sink(out);
            }
            .parallelism(case.hints[0])
        },
        |case| {
            let windows = model::tumbling(case, &case.left.timely());
            let groups = Vec::from_iter(windows.iter().flat_map(|(_, rows)| by_key(rows)));
            groups.iter().flat_map(|(_, rows)| rows.iter().map(|row| (row.id, rows.len() as u64))).collect()
        },
    );
}

#[test]
fn lookup_appends_the_last_row_of_the_table() {
    check(
        Keys::PerPartition,
        |case, out| {
            trident! {
                spout a(Event { id, key, tag, .. }) = case.left.spout();
                spout b(Event { id, key, tag, .. }) = case.right.spout();
                let table = b.parallelism_hint(case.hints[1]).project(right = id, name = key, tag);
                a.parallelism_hint(case.hints[0])
                    .lookup(table, key == name, tag)
                    .parallelism_hint(case.hints[2])
                    .project(id, right)
                    .sink(out);
            }
        },
        |case| {
            let table = case.right.rows();
            let last = |left| table.iter().rfind(|right| same_key_and_tag(left, right)).map(|right| right.id);
            case.left.rows().into_iter().map(|left| (left.id, last(left))).collect()
        },
    );
}
