//! Sums values per key and tumbling event-time window. The input is in time order.
//!
//! DFIR has no event time, so it does not take part.

mod hand;
mod renoir;
mod timely;
mod trident;

use std::iter;

use anyhow::Result;
use foldhash::HashMap;

use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::{add_all, random};

const ROWS: usize = 24_000_000;
const KEYS: usize = 1_000;
const ROWS_PER_MS: usize = 100;

/// Windows start at multiples of this.
const WINDOW_MS: i64 = 1_000;

/// A time in milliseconds, a key and a value.
type Event = (i64, u64, u64);

/// A window's start in milliseconds, a key, and the sum of its values in that window.
type WindowSum = (i64, u64, u64);

fn contenders() -> Vec<Contender<[Event], WindowSum>> {
    vec![
        Contender::plain(Engine::Trident, trident::run),
        Contender::plain(Engine::Timely, timely::plain),
        Contender::plain(Engine::Renoir, renoir::plain),
        Contender::plain(Engine::Renoir, renoir::plain_grouped).note("window in the key"),
        Contender::tuned(Engine::Timely, timely::tuned),
        Contender::tuned(Engine::Renoir, renoir::tuned),
        Contender::tuned(Engine::Hand, hand::tuned),
    ]
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let events: &[Event] = generate(options.scaled(ROWS)).leak();
    race(options, events, events.len(), contenders())
}

fn generate(rows: usize) -> Vec<Event> {
    let rng = &mut random::generator();
    let keys = random::keys(rng, KEYS);
    (0..rows).map(|row| ((row / ROWS_PER_MS) as i64, *random::pick(rng, &keys), random::value(rng))).collect()
}

fn window_start(time: i64) -> i64 {
    time - time.rem_euclid(WINDOW_MS)
}

/// Cuts `events` where windows end, and gives each piece with its window's start.
fn windows(mut events: &[Event]) -> impl Iterator<Item = (i64, &[Event])> {
    iter::from_fn(move || {
        let start = window_start(events.first()?.0);
        let len = events.partition_point(|&(time, ..)| time < start + WINDOW_MS);
        Some((start, events.split_off(..len)?))
    })
}

/// The hot loop of the tuned programs, for events of one window.
fn sum_per_key(events: &[Event]) -> HashMap<u64, u64> {
    let mut sums = HashMap::default();
    add_all(&mut sums, events.iter().map(|&(_, key, value)| (key, value)));
    sums
}
