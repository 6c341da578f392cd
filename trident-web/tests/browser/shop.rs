//! A topology with something for each part of the page, and one stage that is slow on purpose.

use std::time::{Duration, SystemTime};

use trident::prelude::*;
use trident::source::{IntoSpout, Lag, Read, Reading, Source};

const ORDERS: u64 = 5_000_000;
const BATCH: u64 = 500;

/// More orders than a test gets through. It holds the number that has been read.
struct Backlog(u64);

impl Source for Backlog {
    type Row = String;
    type Block = Vec<String>;

    fn read(&mut self, block: &mut Vec<String>, _: &Reading<'_, String>) -> Result<Read, BoxError> {
        block.extend((self.0..ORDERS.min(self.0 + BATCH)).map(|n| {
            let cents = if n % 4099 == 700 { format!("{}.5O", n % 90) } else { (n * 37 % 9000).to_string() };
            format!("user-{} {cents}", n * n % 50_021)
        }));
        self.0 += block.len() as u64;
        Ok(if block.is_empty() { Read::End } else { Read::Block })
    }

    fn lag(&self) -> Option<Lag> {
        Some(Lag::Records(ORDERS - self.0))
    }
}

impl<Schema> IntoSpout<Schema> for Backlog {
    type Row = String;
    type Emits = Records;
    type Source = Self;

    fn into_sources(self) -> Vec<Self> {
        vec![self]
    }
}

fn parse(line: &str) -> Result<(String, u64), String> {
    let (user, cents) = line.split_once(' ').unwrap();
    Ok((user.to_owned(), cents.parse().map_err(|_| format!("{cents:?} is no amount"))?))
}

fn is_honest(cents: u64) -> bool {
    std::thread::sleep(Duration::from_micros(100));
    cents < 8500
}

pub fn start() -> Handle {
    trident! {
        spout orders(line: String) = Backlog(0);
        let (valid, rejected) = orders.with((user, cents) = |line| parse(line)).name("parse").split_errors();
        let (timely, _) = valid.with(at = || SystemTime::now()).event_time(at, Duration::from_secs(2));

        timely
            .shuffle()
            .filter(|cents| is_honest(cents))
            .name("fraud check")
            .parallelism_hint(2)
            .group_by(user)
            .persistent_aggregate(&State::new("spent by user"), spent = Sum(cents))
            .parallelism_hint(4);
        timely.persistent_aggregate(&State::new("revenue"), revenue = Sum(cents));
        rejected.for_each(|line| _ = line).name("dead letters");
    }
    .spawn()
    .unwrap()
}
