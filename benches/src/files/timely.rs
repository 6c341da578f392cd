use std::iter;
use std::path::Path;

use foldhash::HashMap;
use serde::de::IgnoredAny;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::vec::{Filter, Map};

use super::orders::without_header;
use super::{Total, sum_block};
use crate::engines::timely::{Output, Stream, fold, pre_aggregate, run};
use crate::toolkit::{add_all, routing_hash};
use crate::word_count::reading;

/// A row of the file, without the first two columns.
type Sale = (IgnoredAny, IgnoredAny, String, u32, u64);

pub fn plain(path: &'static Path, workers: usize) -> impl Iterator<Item = Total> {
    let source = |share| (0..).zip(reading::blocks(path, share).map(parse));
    let totals = run(workers, source, |sales, totals| {
        let sales = sales.filter(|&(.., quantity, _)| quantity > 1);
        sum_per_country(sales.map(|(.., country, _, cents)| (country, cents)), totals)
    });
    totals.into_iter().flatten()
}

fn parse(block: Vec<u8>) -> Vec<Sale> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(without_header(&block));
    reader.deserialize().collect::<Result<_, _>>().expect("the file parses")
}

pub fn tuned(path: &'static Path, workers: usize) -> impl Iterator<Item = Total> {
    let source = |share| (0..).zip(reading::blocks(path, share).map(iter::once));
    let totals =
        run(workers, source, |blocks, totals| sum_per_country(pre_aggregate(blocks, sum_block), totals));
    totals.into_iter().flatten()
}

fn sum_per_country(sales: Stream<'_, Total>, totals: Output<HashMap<String, u64>>) -> Stream<'_, ()> {
    let by_country = Exchange::new(|(country, _): &Total| routing_hash(country));
    fold(sales, by_country, totals, |totals, sales| add_all(totals, sales.drain(..)))
}
