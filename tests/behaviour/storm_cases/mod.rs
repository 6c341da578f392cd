//! Programs whose results were recorded on Storm 2.8.3. Each expects Storm's result, unless its comment says
//! how Storm differs. A row that shows a task has it last.

mod aggregates;
mod joins;
mod queries;
mod routing;
mod rows;
mod whole_rows;
mod windows;

use trident::prelude::*;

type Fixed<Row> = FixedBatch<std::vec::IntoIter<Vec<Row>>>;

fn batches<Row: Clone>(batches: &[&[Row]]) -> Fixed<Row> {
    FixedBatch::of(batches.iter().map(|batch| batch.to_vec()).collect::<Vec<_>>())
}

fn temperatures() -> Fixed<(&'static str, i32)> {
    batches(&[&[("Oslo", -3), ("Köln", 4), ("Oslo", -7)], &[("東京", 12), ("Köln", -1)]])
}

fn integers() -> Fixed<i32> {
    batches(&[&[5, -2, 0, 7], &[-4]])
}

/// The task for `n`, out of the next stage's.
fn modulo(n: i32, context: &Context) -> usize {
    n.rem_euclid(context.targets() as i32) as usize
}
