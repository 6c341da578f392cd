//! Sums values per integer key: with few keys, whose table stays in the cache, and with many.

mod dfir;
mod hand;
mod renoir;
mod timely;
mod trident;

use anyhow::Result;
use foldhash::HashMap;

use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::{add_all, random};

const ROWS: usize = 32_000_000;

/// A key and a value; in the answer, a key and the sum of its values.
type Row = (u64, u64);

/// The contenders that are the same for any number of keys.
fn common_contenders() -> Vec<Contender<[Row], Row>> {
    vec![
        Contender::plain(Engine::Timely, timely::plain),
        Contender::plain(Engine::Timely, timely::plain_two_phase).note("two-phase"),
        Contender::plain(Engine::Renoir, renoir::plain),
        Contender::plain(Engine::Dfir, dfir::plain).note("one thread"),
        Contender::tuned(Engine::Timely, timely::tuned),
        Contender::tuned(Engine::Renoir, renoir::tuned),
        Contender::plain(Engine::Trident, trident::at_the_end).note("whole_input"),
        Contender::plain(Engine::Trident, trident::in_a_state).note("state"),
    ]
}

pub fn measure_few_keys(options: &Options) -> Result<Vec<Measurement>> {
    measure(options, 1_000, Contender::tuned(Engine::Hand, hand::few_keys))
}

pub fn measure_many_keys(options: &Options) -> Result<Vec<Measurement>> {
    measure(options, 2_000_000, Contender::tuned(Engine::Hand, hand::many_keys))
}

fn measure(options: &Options, keys: usize, hand_tuned: Contender<[Row], Row>) -> Result<Vec<Measurement>> {
    let rows: &[Row] = generate(options.scaled(ROWS), keys).leak();
    let mut contenders = common_contenders();
    contenders.push(hand_tuned);
    race(options, rows, rows.len(), contenders)
}

fn generate(rows: usize, keys: usize) -> Vec<Row> {
    let rng = &mut random::generator();
    let keys = random::keys(rng, keys);
    (0..rows).map(|_| (*random::pick(rng, &keys), random::value(rng))).collect()
}

/// The hot loop of the tuned programs.
fn sum_slice(sums: &mut HashMap<u64, u64>, rows: &[Row]) {
    add_all(sums, rows.iter().copied());
}
