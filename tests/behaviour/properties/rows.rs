//! Row operations and plain repartitions.

use trident::prelude::*;

use super::{Row, any_order, check_batches, check_stream, exact, per_key};

#[test]
fn every_kind_of_field_survives_two_shuffles() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, key, tag, n }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .shuffle()
                    .parallelism_hint(case.hints[1])
                    .local_or_shuffle()
                    .parallelism_hint(case.hints[2])
                    .sink(out);
            }
        },
        |rows| rows.iter().map(|row| (row.id, row.key.clone(), row.tag, row.n)).collect(),
    );
}

#[test]
fn filter_and_with_keep_the_order_of_a_slice() {
    check_stream(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, n, .. }) = &case.rows;
                rows.filter(|n| n % 3 != 0)
                    .parallelism_hint(case.hints[0])
                    .shuffle()
                    .with(square = |n| n * n)
                    .parallelism_hint(case.hints[1])
                    .project(square, id)
                    .sink(out);
            }
        },
        |rows| rows.iter().filter(|row| row.n % 3 != 0).map(|row| (row.n * row.n, row.id)).collect(),
    );
}

#[test]
fn borrowed_words_keep_the_order_of_an_iterator() {
    check_stream(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, key, .. }) = iter(&case.rows);
                rows.each(word = words(key))
                    .parallelism_hint(case.hints[0])
                    .shuffle()
                    .parallelism_hint(case.hints[1])
                    .global()
                    .parallelism_hint(case.hints[2])
                    .project(id, word)
                    .sink(out);
            }
        },
        |rows| {
            rows.iter()
                .flat_map(|row| row.key.split_whitespace().map(|word| (row.id, word.to_owned())))
                .collect()
        },
    );
}

#[test]
fn nested_each_keeps_the_order_of_a_channel() {
    check_stream(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, tag, .. }) = case.channel();
                rows.each(limit = |tag| tag)
                    .parallelism_hint(case.hints[0])
                    .shuffle()
                    .flat_map((id, step) = |id, limit| (0..limit).map(move |step| (id, step)))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| rows.iter().flat_map(|row| (0..row.tag.unwrap_or(0)).map(|step| (row.id, step))).collect(),
    );
}

#[test]
fn partition_by_keeps_the_order_of_each_key() {
    check_batches(
        per_key,
        |case, out| {
            trident! {
                spout rows(Row { id, key, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .shuffle()
                    .parallelism_hint(case.hints[1])
                    .partition_by(key)
                    .parallelism_hint(case.hints[2])
                    .project(key, id)
                    .sink(out);
            }
        },
        |rows| rows.iter().map(|row| (row.key.clone(), row.id)).collect(),
    );
}

#[test]
fn partition_by_an_option_keeps_the_order_of_each_key() {
    check_stream(
        per_key,
        |case, out| {
            trident! {
                spout rows(Row { id, tag, .. }) = iter(&case.rows);
                rows.parallelism_hint(case.hints[0])
                    .partition_by(tag)
                    .parallelism_hint(case.hints[1])
                    .shuffle()
                    .parallelism_hint(case.hints[2])
                    .project(tag, id)
                    .sink(out);
            }
        },
        |rows| rows.iter().map(|row| (row.tag, row.id)).collect(),
    );
}

#[test]
fn batch_global_keeps_the_order() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0]).batch_global().parallelism_hint(case.hints[1]).sink(out);
            }
        },
        |rows| rows.iter().map(|row| row.id).collect(),
    );
}

#[test]
fn broadcast_gives_each_task_every_row() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, key, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .broadcast()
                    .filter(|#[context] ctx| ctx.partition() + 1 == ctx.partitions())
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| rows.iter().map(|row| (row.id, row.key.clone())).collect(),
    );
}

#[test]
fn partition_sends_a_row_where_it_is_told() {
    check_batches(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { id, .. }) = case.batches();
                rows.parallelism_hint(case.hints[0])
                    .partition(|id, #[context] ctx| id as usize % ctx.targets())
                    .parallelism_hint(case.hints[1])
                    .with(arrived = |id, #[context] ctx| id as usize % ctx.partitions() == ctx.partition())
                    .sink(out);
            }
        },
        |rows| rows.iter().map(|row| (row.id, true)).collect(),
    );
}

#[test]
fn a_diamond_loses_and_repeats_nothing() {
    check_batches(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { id, n, .. }) = case.batches();
                let low = rows
                    .parallelism_hint(case.hints[0])
                    .filter(|n| n < 5)
                    .shuffle()
                    .parallelism_hint(case.hints[1]);
                let high = rows.filter(|n| n > -5).map((n, id) = |id, n| (n * 100, id));
                low.merge(high).parallelism_hint(case.hints[2]).sink(out);
            }
        },
        |rows| {
            let low = rows.iter().filter(|row| row.n < 5).map(|row| (row.id, row.n));
            low.chain(rows.iter().filter(|row| row.n > -5).map(|row| (row.id, row.n * 100))).collect()
        },
    );
}

#[test]
fn each_spout_partition_keeps_its_order() {
    check_stream(
        per_key,
        |case, out| {
            trident! {
                spout rows(Row { id, .. }) =
                    partitions([0, 1, 2].map(|part| iter(case.rows.iter().skip(part).step_by(3))));
                rows.parallelism_hint(case.hints[0])
                    .shuffle()
                    .map((part, id) = |id| (id % 3, id))
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| rows.iter().map(|row| (row.id % 3, row.id)).collect(),
    );
}

#[test]
fn split_errors_keeps_every_row_on_one_side() {
    check_batches(
        any_order,
        |case, out| {
            trident! {
                spout rows(Row { id, n, .. }) = case.batches();
                let (good, bad) = rows
                    .parallelism_hint(case.hints[0])
                    .with(small = |n| u8::try_from(n))
                    .split_errors();
                let bad = bad.shuffle().map((id, small) = |id| (id, u8::MAX)).parallelism_hint(case.hints[1]);
                good.project(id, small).merge(bad).parallelism_hint(case.hints[2]).sink(out);
            }
        },
        |rows| rows.iter().map(|row| (row.id, u8::try_from(row.n).unwrap_or(u8::MAX))).collect(),
    );
}

#[test]
fn lists_and_optional_text_cross_stages() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { key, tag, .. }) = case.batches();
                rows.map((bytes, text) = |key, tag| (key.as_bytes(), tag.map(|_| key)))
                    .parallelism_hint(case.hints[0])
                    .shuffle()
                    .parallelism_hint(case.hints[1])
                    .sink(out);
            }
        },
        |rows| {
            rows.iter().map(|row| (row.key.clone().into_bytes(), row.tag.map(|_| row.key.clone()))).collect()
        },
    );
}

#[test]
fn a_row_wider_than_any_tuple_crosses_stages() {
    check_batches(
        exact,
        |case, out| {
            trident! {
                spout rows(Row { id, key, n, .. }) = case.batches();
                rows.with((a, b, c, d, e, f, g) = |n| (n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7))
                    .with((h, i, j, k, l, m) = |n| (n + 8, n + 9, n + 10, n + 11, n + 12, n.to_string()))
                    .parallelism_hint(case.hints[0])
                    .shuffle()
                    .parallelism_hint(case.hints[1])
                    .map((id, numbers, text) = |id, key, n, a, b, c, d, e, f, g, h, i, j, k, l, m| {
                        (id, [n, a, b, c, d, e, f, g, h, i, j, k, l], [key, m].concat())
                    })
                    .sink(out);
            }
        },
        |rows| {
            let numbers = |n: i64| std::array::from_fn(|offset| n + offset as i64);
            rows.iter().map(|row| (row.id, numbers(row.n), format!("{}{}", row.key, row.n))).collect()
        },
    );
}
