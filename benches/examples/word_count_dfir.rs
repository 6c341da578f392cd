//! A word count for `--build-cost` to build.

use dfir_rs::dfir_syntax;

fn main() {
    dfir_syntax! {
        source_iter(["to be or", "not to be"])
            -> flat_map(|line: &'static str| line.split_whitespace().map(|word| (word.to_owned(), 1)))
            -> fold_keyed(|| 0, |count: &mut u64, one: u64| *count += one)
            -> for_each(|(word, count)| println!("{word}: {count}"));
    }
    .run_available_sync();
}
