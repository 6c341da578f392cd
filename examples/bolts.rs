//! Bolts: operations that keep something of their own in each task.
//!
//! `cargo run --example bolts`

use std::sync::mpsc::{Sender, channel};

use trident::Result;
use trident::prelude::*;

/// Sends a line to print for each row, and emits nothing.
#[derive(Clone)]
struct PairPrinter(Sender<String>);

impl Bolt<(i32, i32)> for PairPrinter {
    type Output = ();

    fn execute(&mut self, (a, b): (i32, i32), _: &mut Emitter<()>) -> Result<(), BoxError> {
        Ok(self.0.send(format!("[{a}, {b}]"))?)
    }
}

fn print_where_a_is_one() -> Result<Vec<String>> {
    let (console, lines) = channel();
    let printer = PairPrinter(console);
    trident! {
        spout pairs(a: i32, b: i32) = FixedBatch::new(1, [(1, 2), (4, 1), (3, 0)]);

        pairs.filter(|a| a == 1).bolt(printer(a, b));
    }
    .run()?;
    Ok(lines.try_iter().collect())
}

/// Learns its task in `prepare`. Each task has its own clone.
#[derive(Clone)]
struct ScorePrinter {
    console: Sender<String>,
    task: usize,
}

impl Bolt<(&str, u32)> for ScorePrinter {
    type Output = ();

    fn prepare(&mut self, context: &Context) -> Result<(), BoxError> {
        self.task = context.partition();
        Ok(())
    }

    fn execute(&mut self, (user, score): (&str, u32), _: &mut Emitter<()>) -> Result<(), BoxError> {
        Ok(self.console.send(format!("task {}: {user} scored {score}", self.task))?)
    }
}

const SCORES: [(&str, u32); 7] =
    [("john1", 4), ("john2", 7), ("john3", 8), ("john4", 9), ("john5", 7), ("john6", 11), ("john7", 5)];

/// A `replicated` spout emits every row from each of its tasks, so each user comes twice.
fn print_scores() -> Result<Vec<String>> {
    let (console, lines) = channel();
    let printer = ScorePrinter { console, task: 0 };
    trident! {
        spout scores(user: String, score: u32) = FixedBatch::new(3, SCORES).replicated();

        scores.parallelism_hint(2).shuffle().bolt(printer(user, score)).parallelism_hint(5);
    }
    .max_pending(200)
    .run()?;
    Ok(lines.try_iter().collect())
}

fn main() -> Result<()> {
    println!("{}\n", print_where_a_is_one()?.join("\n"));
    println!("{}", print_scores()?.join("\n"));
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_bolt_sees_only_the_row_that_was_kept() {
        assert_eq!(print_where_a_is_one().unwrap(), ["[1, 2]"]);
    }

    #[test]
    fn each_user_comes_twice_and_every_task_works() {
        let lines = print_scores().unwrap();
        let (tasks, mut rows): (BTreeSet<_>, Vec<_>) =
            lines.iter().map(|line| line.split_once(": ").unwrap()).unzip();
        rows.sort();
        assert_eq!(rows, SCORES.map(|(user, score)| vec![format!("{user} scored {score}"); 2]).concat());
        assert_eq!(Vec::from_iter(tasks), ["task 0", "task 1", "task 2", "task 3", "task 4"]);
    }
}
