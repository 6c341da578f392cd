use std::path::Path;

use trident::prelude::*;

use super::Total;

pub fn from_csv(path: &'static Path, workers: usize) -> Vec<Total> {
    sum(Csv::open(path).expect("the file opens"), workers)
}

pub fn from_json(path: &'static Path, workers: usize) -> Vec<Total> {
    sum(JsonLines::open(path).expect("the file opens"), workers)
}

fn sum(orders: impl SpoutOf<(String, u32, u64)> + Send, workers: usize) -> Vec<Total> {
    let mut totals = Vec::new();
    trident! {
        spout orders(country: String, quantity: u32, cents: u64) = orders;
        orders
            .filter(|quantity| quantity > 1)
            .whole_input()
            .group_by(country)
            .aggregate(total = Sum(cents))
            .sink(&mut totals);
    }
    .parallelism(workers)
    .run()
    .expect("the topology runs");
    totals
}
