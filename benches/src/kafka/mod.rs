//! The Kafka spout and sink, beside the bare client doing the same job with the same settings.
//!
//! Each workload starts a broker of its own on this machine, where it competes for the cores.

mod bare;
mod broker;
mod trident;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::broker::Broker;
use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::random;

pub const WORKLOADS: &[(&str, crate::Workload)] = &[
    ("kafka_raw_in", measure_raw_in),
    ("kafka_json_in", measure_json_in),
    ("kafka_json_out", measure_json_out),
    ("kafka_exactly_once", measure_exactly_once),
];

const ROWS: usize = 4_000_000;
const USERS: usize = 1_000;
const INPUT: &str = "input";
const OUTPUT: &str = "output";
const BARE: &str = "bare rdkafka";

#[derive(Deserialize, Serialize)]
struct Order<'a> {
    user: &'a str,
    item: &'a str,
    cents: u64,
}

struct Setup {
    broker: Broker,
    /// User, item and cents.
    orders: Vec<(String, String, u64)>,
}

/// Races the contenders on a broker whose topic `filled` holds the orders.
fn measure<Row>(
    options: &Options,
    filled: Option<&str>,
    all: Vec<Contender<Setup, Row>>,
) -> Result<Vec<Measurement>> {
    let rng = &mut random::generator();
    let users: Vec<_> = (0..USERS).map(|id| format!("user-{id:06}")).collect();
    let order = |id| (random::pick(rng, &users).clone(), format!("item-{id:016x}"), random::value(rng));
    let orders = (0..options.scaled(ROWS)).map(order).collect();
    let setup: &Setup = Box::leak(Box::new(Setup { broker: Broker::start(&[INPUT, OUTPUT])?, orders }));
    filled.into_iter().for_each(|topic| bare::write(setup, topic));
    let measured = race(options, setup, setup.orders.len(), all);
    setup.broker.remove();
    measured
}

/// Sums the lengths of the values for each key.
fn measure_raw_in(options: &Options) -> Result<Vec<Measurement>> {
    let bare = Contender::plain(Engine::Hand, bare::raw_in).note(BARE);
    measure(options, Some(INPUT), vec![bare, Contender::plain(Engine::Trident, trident::raw_in)])
}

/// Sums the cents for each user.
fn measure_json_in(options: &Options) -> Result<Vec<Measurement>> {
    let bare = Contender::plain(Engine::Hand, bare::json_in).note(BARE);
    measure(options, Some(INPUT), vec![bare, Contender::plain(Engine::Trident, trident::json_in)])
}

/// Writes the orders, keyed by user.
fn measure_json_out(options: &Options) -> Result<Vec<Measurement>> {
    measure(options, None, writers(|setup| bare::write(setup, OUTPUT), trident::json_out))
}

/// Parses the orders and writes them to another topic, exactly once. The bare client keeps only its offsets;
/// Trident also stores every row in its checkpoint.
fn measure_exactly_once(options: &Options) -> Result<Vec<Measurement>> {
    measure(options, Some(INPUT), writers(bare::exactly_once, trident::exactly_once))
}

/// A writer's answer is what it has added to the topic, which is read once the clock has stopped.
fn writers(bare: fn(&Setup), trident: fn(&Setup, usize)) -> Vec<Contender<Setup, bare::Written>> {
    let written = |setup: &'static Setup| std::iter::once(setup).flat_map(bare::take_output);
    let bare = Contender::plain(Engine::Hand, move |setup, _| {
        bare(setup);
        written(setup)
    });
    let trident = Contender::plain(Engine::Trident, move |setup, workers| {
        trident(setup, workers);
        written(setup)
    });
    vec![bare.note(BARE), trident]
}
