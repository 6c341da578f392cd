use dfir_rs::dfir_syntax;

use super::{Row, advance};

/// With no exchange to cross, the keys can stay borrowed.
pub fn plain(rows: &'static [Row], _workers: usize) -> Vec<Row> {
    let mut states = Vec::new();
    let output = &mut states;
    dfir_syntax! {
        source_iter(rows.iter().map(|(key, value)| (key.as_str(), *value)))
            -> fold_keyed(|| 0, advance)
            -> for_each(|(key, state): (&str, u64)| output.push((key.to_owned(), state)));
    }
    .run_available_sync();
    states
}
