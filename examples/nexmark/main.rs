//! Runs queries 0 to 8 of Nexmark, the auction-site benchmark for stream processors, and prints a summary.
//!
//! `cargo run --release --example nexmark`

mod events;
#[cfg(test)]
mod plain;
mod queries;

use std::fmt::Debug;

use events::Events;

fn summarise<Row: Debug + Ord>(query: &str, rows: Vec<Row>) {
    let example = rows.iter().min().map_or(String::new(), |row| format!(", such as {row:?}"));
    println!("{query:<28} {:>6} rows{example}", rows.len());
}

fn main() -> trident::Result<()> {
    let events = &Events::generate(1_000_000, 10_000);
    let tasks = std::thread::available_parallelism().map_or(1, usize::from);
    println!(
        "{} people, {} auctions, {} bids",
        events.people.len(),
        events.auctions.len(),
        events.bids.len()
    );

    summarise("0 pass-through", queries::q0(events, tasks)?);
    summarise("1 currency conversion", queries::q1(events, tasks)?);
    summarise("2 selection", queries::q2(events, tasks)?);
    summarise("3 local item suggestion", queries::q3(events, tasks)?);
    summarise("4 average price by category", queries::q4(events, tasks)?);
    summarise("5 hot items", queries::q5(events, tasks)?);
    summarise("6 average price by seller", queries::q6(events, tasks)?);
    summarise("7 highest bid", queries::q7(events, tasks)?);
    summarise("8 new sellers", queries::q8(events, tasks)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use super::*;

    /// A low rate, so that few events span many windows.
    static EVENTS: LazyLock<Events> = LazyLock::new(|| Events::generate(100_000, 500));

    fn assert_agree<Row: Debug + Ord>(
        query: fn(&Events, usize) -> trident::Result<Vec<Row>>,
        plain: fn(&Events) -> Vec<Row>,
    ) {
        let mut expected = plain(&EVENTS);
        expected.sort();
        assert!(expected.len() >= 5, "too few rows to show anything");
        for tasks in [1, 3] {
            let mut rows = query(&EVENTS, tasks).unwrap();
            rows.sort();
            assert_eq!(rows.len(), expected.len(), "rows on {tasks} tasks");
            for (row, expected) in rows.iter().zip(&expected) {
                assert_eq!(row, expected, "on {tasks} tasks");
            }
        }
    }

    macro_rules! agree_with_plain_rust {
        ($($query:ident)*) => {$(
            #[test]
            fn $query() {
                assert_agree(queries::$query, plain::$query);
            }
        )*};
    }

    agree_with_plain_rust!(q0 q1 q2 q3 q4 q5 q6 q7 q8);
}
