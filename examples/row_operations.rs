//! Filters, functions and projections: the operations that work on one row at a time.
//!
//! `cargo run --example row_operations`

use trident::Result;
use trident::prelude::*;

const NUMBERS: [(i32, i32, i32, i32); 4] = [(1, 4, 7, 10), (1, 1, 3, 11), (2, 2, 7, 1), (2, 5, 7, 2)];

/// `filter` keeps rows. A closure's parameter names are the fields that it reads.
fn keep_even_sums() -> Result<Vec<(i32, i32, i32, i32)>> {
    let mut rows = Vec::new();
    trident! {
        spout numbers(a: i32, b: i32, c: i32, d: i32) = FixedBatch::new(3, NUMBERS);

        numbers
            .local_or_shuffle()
            .peek(|a, b, c, d| println!("before: {a} {b} {c} {d}"))
            .parallelism_hint(2)
            .local_or_shuffle()
            .filter(|a, b| (a + b) % 2 == 0)
            .parallelism_hint(2)
            .local_or_shuffle()
            .peek(|a, b, c, d| println!("after: {a} {b} {c} {d}"))
            .sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

type WithSum = (i32, i32, i32, i32, i32);

/// `with` appends one field to each row.
fn append_sums() -> Result<Vec<WithSum>> {
    let mut rows = Vec::new();
    trident! {
        spout numbers(a: i32, b: i32, c: i32, d: i32) = FixedBatch::new(3, NUMBERS);

        numbers
            .local_or_shuffle()
            .peek(|a, b, c, d| println!("before: {a} {b} {c} {d}"))
            .parallelism_hint(2)
            .local_or_shuffle()
            .with(sum = |a, b| a + b)
            .parallelism_hint(2)
            .local_or_shuffle()
            .peek(|a, b, sum| println!("after: {a} + {b} = {sum}"))
            .sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

/// `each` appends a field too, and makes one row for each item: none, one or many.
fn count_up_to_b() -> Result<Vec<(i32, i32, i32, i32)>> {
    let mut rows = Vec::new();
    trident! {
        spout numbers(a: i32, b: i32, c: i32) = FixedBatch::new(1, [(1, 2, 3), (4, 1, 6), (3, 0, 8)]);

        numbers.each(d = |b| 0..b).sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

/// `project` keeps the fields that it names.
fn drop_x() -> Result<Vec<(i32, i32)>> {
    let mut rows = Vec::new();
    trident! {
        spout points(x: i32, y: i32, z: i32) =
            FixedBatch::new(3, [(1, 2, 3), (4, 5, 6), (7, 8, 9), (10, 11, 12)]);

        points
            .local_or_shuffle()
            .peek(|x, y, z| println!("before: {x} {y} {z}"))
            .parallelism_hint(2)
            .shuffle()
            .project(y, z)
            .parallelism_hint(2)
            .local_or_shuffle()
            .peek(|y, z| println!("after: {y} {z}"))
            .parallelism_hint(2)
            .sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

fn main() -> Result<()> {
    println!("filter: {:?}\n", keep_even_sums()?);
    println!("with: {:?}\n", append_sums()?);
    println!("each: {:?}\n", count_up_to_b()?);
    println!("project: {:?}", drop_x()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filter_keeps_the_even_sums() {
        assert_eq!(keep_even_sums().unwrap(), [(1, 1, 3, 11), (2, 2, 7, 1)]);
    }

    #[test]
    fn with_appends_the_sum() {
        let expected = [(1, 4, 7, 10, 5), (1, 1, 3, 11, 2), (2, 2, 7, 1, 4), (2, 5, 7, 2, 7)];
        assert_eq!(append_sums().unwrap(), expected);
    }

    #[test]
    fn each_makes_a_row_for_each_item() {
        assert_eq!(count_up_to_b().unwrap(), [(1, 2, 3, 0), (1, 2, 3, 1), (4, 1, 6, 0)]);
    }

    #[test]
    fn project_keeps_y_and_z() {
        assert_eq!(drop_x().unwrap(), [(2, 3), (5, 6), (8, 9), (11, 12)]);
    }
}
