//! Which task gets a row: `broadcast`, `partition_by`, `global`, `batch_global` and a rule of your own.
//!
//! `cargo run --example repartitioning`

use trident::Result;
use trident::prelude::*;

const LANGUAGES: [(&str, u32); 5] = [("java", 1), ("scala", 2), ("haddop", 3), ("java", 4), ("haddop", 5)];
const PEOPLE: [(&str, u32); 6] =
    [("java", 1), ("scala", 2), ("scala", 3), ("haddop", 4), ("java", 5), ("haddop", 6)];

/// A row's two fields, and the task that saw it.
type Seen = (String, u32, usize);

/// Every task gets every row.
fn broadcast() -> Result<Vec<Seen>> {
    let mut seen = Vec::new();
    trident! {
        spout languages(language: String, age: u32) = FixedBatch::new(3, LANGUAGES);

        languages
            .broadcast()
            .with(task = |#[context] ctx| ctx.partition())
            .peek(|task, language, age| println!("task {task}: {language} {age}"))
            .parallelism_hint(2)
            .sink(&mut seen);
    }
    .run()?;
    Ok(seen)
}

/// Rows with equal keys go to one task.
fn partition_by() -> Result<Vec<Seen>> {
    let mut seen = Vec::new();
    trident! {
        spout languages(language: String, age: u32) = FixedBatch::new(3, LANGUAGES);

        languages
            .partition_by(language)
            .with(task = |#[context] ctx| ctx.partition())
            .peek(|task, language, age| println!("task {task}: {language} {age}"))
            .parallelism_hint(3)
            .sink(&mut seen);
    }
    .run()?;
    Ok(seen)
}

/// Task 0 gets everything.
fn global() -> Result<Vec<Seen>> {
    let mut seen = Vec::new();
    trident! {
        spout languages(language: String, age: u32) = FixedBatch::new(3, LANGUAGES);

        languages
            .partition_by(language)
            .parallelism_hint(3)
            .peek(|language, #[context] ctx| println!("before, task {}: {language}", ctx.partition()))
            .global()
            .with(task = |#[context] ctx| ctx.partition())
            .peek(|task, language| println!("after, task {task}: {language}"))
            .sink(&mut seen);
    }
    .run()?;
    Ok(seen)
}

/// Each batch goes to one task, and the tasks take turns.
fn batch_global() -> Result<Vec<Seen>> {
    let mut seen = Vec::new();
    trident! {
        spout people(name: String, age: u32) = FixedBatch::new(3, PEOPLE);

        people
            .batch_global()
            .with(task = |#[context] ctx| ctx.partition())
            .peek(|task, name, #[context] ctx| println!("batch {}, task {task}: {name}", ctx.batch()))
            .parallelism_hint(3)
            .sink(&mut seen);
    }
    .run()?;
    Ok(seen)
}

/// A closure picks the task: here always the highest.
fn custom_partition() -> Result<Vec<Seen>> {
    let mut seen = Vec::new();
    trident! {
        spout languages(language: String, age: u32) = FixedBatch::new(3, LANGUAGES);

        languages
            .partition(|#[context] ctx| ctx.targets() - 1)
            .with(task = |#[context] ctx| ctx.partition())
            .peek(|task, language, age| println!("task {task}: {language} {age}"))
            .parallelism_hint(2)
            .sink(&mut seen);
    }
    .run()?;
    Ok(seen)
}

fn main() -> Result<()> {
    println!("broadcast: {:?}\n", broadcast()?);
    println!("partition_by: {:?}\n", partition_by()?);
    println!("global: {:?}\n", global()?);
    println!("batch_global: {:?}\n", batch_global()?);
    println!("partition: {:?}", custom_partition()?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_task(task: usize, rows: &[(&str, u32)]) -> Vec<Seen> {
        rows.iter().map(|&(name, age)| (name.to_owned(), age, task)).collect()
    }

    fn by_task_and_age(mut seen: Vec<Seen>) -> Vec<Seen> {
        seen.sort_by_key(|&(_, age, task)| (task, age));
        seen
    }

    #[test]
    fn broadcast_gives_each_task_all_five() {
        let expected = [on_task(0, &LANGUAGES), on_task(1, &LANGUAGES)].concat();
        assert_eq!(by_task_and_age(broadcast().unwrap()), expected);
    }

    #[test]
    fn partition_by_keeps_equal_languages_on_one_task() {
        let mut seen = partition_by().unwrap();
        seen.sort_by_key(|&(_, age, _)| age);
        assert_eq!(Vec::from_iter(seen.iter().map(|(language, age, _)| (&**language, *age))), LANGUAGES);
        assert_eq!((seen[0].2, seen[2].2), (seen[3].2, seen[4].2));
    }

    #[test]
    fn global_gives_task_0_all_five() {
        assert_eq!(by_task_and_age(global().unwrap()), on_task(0, &LANGUAGES));
    }

    #[test]
    fn batch_global_gives_batch_n_to_task_n() {
        assert_eq!(batch_global().unwrap(), [on_task(1, &PEOPLE[..3]), on_task(2, &PEOPLE[3..])].concat());
    }

    #[test]
    fn the_custom_partition_gives_the_highest_task_all_five() {
        assert_eq!(custom_partition().unwrap(), on_task(1, &LANGUAGES));
    }
}
