//! Aggregators of your own: a `Reducer`, a `Combiner` and an `Aggregator`.
//!
//! `cargo run --example custom_aggregators`

use trident::Result;
use trident::prelude::*;

/// Read in two batches of three.
const PEOPLE: [(&str, u32); 6] =
    [("java", 1), ("scala", 2), ("scala", 3), ("haddop", 4), ("java", 5), ("haddop", 6)];

/// A reducer takes the rows one by one, in order, after the repartition.
struct ReducedSum;

impl Reducer<u32> for ReducedSum {
    type Value = u32;

    fn init(&self) -> u32 {
        0
    }

    fn reduce(&self, sum: u32, age: u32) -> u32 {
        sum + age
    }
}

fn sum_by_reducer() -> Result<Vec<u32>> {
    let mut sums = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .parallelism_hint(2)
            .partition_by(name)
            .aggregate(sum = ReducedSum(age))
            .parallelism_hint(5)
            .debug()
            .sink(&mut sums);
    }
    .run()?;
    Ok(sums)
}

/// A combiner also runs before the repartition, so each task sends one value instead of its rows.
struct CombinedSum;

impl Combiner<u32> for CombinedSum {
    type Value = u32;

    fn zero(&self) -> u32 {
        0
    }

    fn init(&self, age: u32) -> u32 {
        age
    }

    fn combine(&self, earlier: u32, later: u32) -> u32 {
        earlier + later
    }
}

fn sum_by_combiner() -> Result<Vec<u32>> {
    let mut sums = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .parallelism_hint(2)
            .partition_by(name)
            .aggregate(sum = CombinedSum(age))
            .parallelism_hint(5)
            .debug()
            .sink(&mut sums);
    }
    .run()?;
    Ok(sums)
}

/// An aggregator may fail, and emits any number of rows.
struct TwoHighest;

impl Aggregator<u32> for TwoHighest {
    type State = Vec<u32>;
    type Output = u32;

    fn init(&self) -> Vec<u32> {
        Vec::new()
    }

    fn aggregate(&self, highest: &mut Vec<u32>, age: u32) -> Result<(), BoxError> {
        highest.insert(highest.partition_point(|&other| other >= age), age);
        highest.truncate(2);
        Ok(())
    }

    fn complete(&self, highest: Vec<u32>, out: &mut Emitter<u32>) -> Result<(), BoxError> {
        out.extend(highest);
        Ok(())
    }
}

fn two_highest_ages() -> Result<Vec<u32>> {
    let mut ages = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people.aggregate(high = TwoHighest(age)).sink(&mut ages);
    }
    .run()?;
    Ok(ages)
}

fn main() -> Result<()> {
    println!("reducer: {:?}", sum_by_reducer()?);
    println!("combiner: {:?}", sum_by_combiner()?);
    println!("aggregator: {:?}", two_highest_ages()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reducer_sums_each_batch() {
        assert_eq!(sum_by_reducer().unwrap(), [6, 15]);
    }

    #[test]
    fn the_combiner_sums_each_batch() {
        assert_eq!(sum_by_combiner().unwrap(), [6, 15]);
    }

    #[test]
    fn the_aggregator_emits_two_rows_for_each_batch() {
        assert_eq!(two_highest_ages().unwrap(), [3, 2, 6, 5]);
    }
}
