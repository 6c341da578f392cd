//! The file spouts and sinks, on a table of orders. Speed is in rows.
//!
//! `csv_sum` races all engines. The other workloads time one spout or sink each, beside the library that a program
//! without Trident would call.

mod hand;
mod orders;
mod renoir;
mod sinks;
mod spouts;
mod timely;
mod trident;

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use memchr::memchr2_iter;

use self::orders::Input;
use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::update_borrowed;

pub const WORKLOADS: &[(&str, crate::Workload)] = &[
    ("csv_sum", csv_sum),
    ("read_lines", spouts::lines),
    ("read_lines_followed", spouts::followed_lines),
    ("read_csv_quoted", spouts::quoted_csv),
    ("read_csv_gzip", spouts::gzip_csv),
    ("read_json", spouts::json),
    ("write_lines", sinks::lines),
    ("write_csv", sinks::csv),
    ("write_csv_gzip", sinks::gzip_csv),
    ("write_json", sinks::json),
];

/// About 200 MB.
const ROWS: usize = 8_000_000;

/// A country, and the cents of its orders of more than one item.
type Total = (String, u64);

/// Parses, filters, and sums per country.
fn csv_sum(options: &Options) -> Result<Vec<Measurement>> {
    let rows = options.scaled(ROWS);
    let input = Input::csv(rows, csv::QuoteStyle::Necessary)?;
    let contenders: Vec<Contender<Path, Total>> = vec![
        Contender::plain(Engine::Timely, timely::plain).note("csv crate"),
        Contender::plain(Engine::Renoir, renoir::plain),
        Contender::tuned(Engine::Timely, timely::tuned).note("no quotes"),
        Contender::tuned(Engine::Renoir, renoir::tuned).note("no quotes"),
        Contender::tuned(Engine::Hand, hand::tuned).note("no quotes"),
        Contender::plain(Engine::Trident, trident::from_csv),
    ];
    race(options, input.path(), rows, contenders)
}

/// The hot loop of the tuned peers. It knows the order of the columns, and that nothing is quoted.
fn sum_block(totals: &mut HashMap<String, u64>, block: Vec<u8>) {
    let text = str::from_utf8(orders::without_header(&block)).expect("the file is UTF-8");
    let mut ends = memchr2_iter(b',', b'\n', text.as_bytes());
    while let [Some(_), Some(customer), Some(country), Some(quantity), Some(cents)] =
        std::array::from_fn(|_| ends.next())
    {
        if text[country + 1..quantity].parse::<u32>().expect("a number") > 1 {
            let cents: u64 = text[quantity + 1..cents].parse().expect("a number");
            update_borrowed(totals, &text[customer + 1..country], |total| *total += cents);
        }
    }
}
