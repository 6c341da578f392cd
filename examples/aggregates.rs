//! The built-in aggregators: per task, per batch, per key, and over all batches.
//!
//! `cargo run --example aggregates`

use trident::Result;
use trident::prelude::*;

/// Read in two batches of three.
const PEOPLE: [(&str, u32); 6] =
    [("java", 1), ("scala", 2), ("scala", 3), ("haddop", 4), ("java", 5), ("haddop", 6)];

/// `partition_aggregate` gives one row for each task and batch.
fn count_per_task() -> Result<Vec<u64>> {
    let mut counts = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .parallelism_hint(2)
            .shuffle()
            .partition_aggregate(count = Count())
            .parallelism_hint(2)
            .sink(&mut counts);
    }
    .run()?;
    Ok(counts)
}

/// `aggregate` gives one row for each batch.
fn count_per_batch() -> Result<Vec<u64>> {
    let mut counts = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .parallelism_hint(2)
            .partition_by(name)
            .aggregate(count = Count())
            .parallelism_hint(2)
            .debug()
            .sink(&mut counts);
    }
    .run()?;
    Ok(counts)
}

/// Several aggregators side by side are Storm's `chainedAgg`.
fn chained() -> Result<Vec<(u64, u64, u64)>> {
    let mut rows = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .parallelism_hint(2)
            .partition_by(name)
            .aggregate(count = Count(), total = Sum(age), count_again = Count())
            .sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

/// After `group_by`, `aggregate` gives one row for each key and batch.
fn count_per_name() -> Result<Vec<(String, u64, u64)>> {
    let mut rows = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .group_by(name)
            .aggregate(count = Count())
            .with(batch = |#[context] ctx| ctx.batch())
            .sink(&mut rows);
    }
    .run()?;
    Ok(rows)
}

/// `persistent_aggregate` folds every batch into a state. The chain goes on with the new values.
fn running_count() -> Result<Vec<u64>> {
    let (total, mut counts) = (State::new("total"), Vec::new());
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .parallelism_hint(2)
            .partition_by(name)
            .persistent_aggregate(&total, count = Count())
            .parallelism_hint(4)
            .peek(|count| println!("so far: {count}"))
            .sink(&mut counts);
    }
    .run()?;
    Ok(counts)
}

fn main() -> Result<()> {
    println!("per task: {:?}", count_per_task()?);
    println!("per batch: {:?}", count_per_batch()?);
    println!("chained: {:?}", chained()?);
    println!("per name, with the batch: {:?}", count_per_name()?);
    println!("running: {:?}", running_count()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_two_tasks_counts_add_up_to_the_batch() {
        let counts = count_per_task().unwrap();
        assert_eq!(counts.len(), 4);
        assert_eq!((counts[0] + counts[1], counts[2] + counts[3]), (3, 3));
    }

    #[test]
    fn each_batch_counts_three() {
        assert_eq!(count_per_batch().unwrap(), [3, 3]);
    }

    #[test]
    fn chained_aggregators_give_one_row() {
        assert_eq!(chained().unwrap(), [(3, 6, 3), (3, 15, 3)]);
    }

    #[test]
    fn names_are_counted_per_batch() {
        let mut rows = count_per_name().unwrap();
        rows.sort_by_key(|(name, _, batch)| (*batch, name.clone()));
        let expected = [("java", 1, 1), ("scala", 2, 1), ("haddop", 2, 2), ("java", 1, 2)];
        assert_eq!(rows, expected.map(|(name, count, batch)| (name.to_owned(), count, batch)));
    }

    #[test]
    fn the_state_counts_across_batches() {
        assert_eq!(running_count().unwrap(), [3, 6]);
    }
}
