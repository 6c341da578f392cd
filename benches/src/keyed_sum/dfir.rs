use dfir_rs::dfir_syntax;

use super::Row;

pub fn plain(rows: &'static [Row], _workers: usize) -> Vec<Row> {
    let mut sums = Vec::new();
    let output = &mut sums;
    dfir_syntax! {
        source_iter(rows.iter().copied())
            -> fold_keyed(|| 0, |sum: &mut u64, value: u64| *sum += value)
            -> for_each(|sum| output.push(sum));
    }
    .run_available_sync();
    sums
}
