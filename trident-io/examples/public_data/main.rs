//! Short programs over public data sets. Each checks its answers against those of Python and SQLite.
//!
//! `cargo run -p trident-io --example public_data -- FOLDER`. Each module names the files that it needs there.

mod books;
mod earthquakes;
mod flights;
mod sensors;

use std::fmt::Debug;
use std::path::PathBuf;

use trident::BoxError;

#[track_caller]
fn check<T: PartialEq<U> + Debug, U: Debug>(question: &str, answer: T, expected: U) {
    println!("{question}: {answer:?}");
    assert_eq!(answer, expected, "{question}");
}

/// The keys with the three highest counts.
fn top(counts: impl IntoIterator<Item = (String, u64)>) -> String {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.iter().take(3).map(|(key, count)| format!("{key} {count}")).collect::<Vec<_>>().join(", ")
}

fn main() -> Result<(), BoxError> {
    let folder = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: public_data FOLDER")?);
    books::run(&folder)?;
    sensors::run(&folder)?;
    flights::run(&folder)?;
    earthquakes::run(&folder)?;
    Ok(())
}
