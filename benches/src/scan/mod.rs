//! Keeps a running hash per text key, so each key's rows must be processed in input order.

mod dfir;
mod hand;
mod parcel;
mod renoir;
mod timely;
mod trident;

use anyhow::Result;

use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::random;

const ROWS: usize = 10_000_000;
const KEYS: usize = 100_000;

/// A key and a value; in the answer, a key and its final state.
type Row = (String, u64);

/// Moves a key's state, which starts at zero, past one value.
#[inline]
fn advance(state: &mut u64, value: u64) {
    *state = state.wrapping_mul(31).wrapping_add(value);
}

fn contenders() -> Vec<Contender<[Row], Row>> {
    vec![
        Contender::plain(Engine::Timely, timely::plain),
        Contender::plain(Engine::Renoir, renoir::plain),
        Contender::plain(Engine::Dfir, dfir::plain).note("one thread"),
        Contender::tuned(Engine::Timely, timely::tuned),
        Contender::tuned(Engine::Renoir, renoir::tuned),
        Contender::tuned(Engine::Hand, hand::tuned),
        Contender::plain(Engine::Trident, trident::run),
    ]
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let rows: &[Row] = generate(options.scaled(ROWS)).leak();
    race(options, rows, rows.len(), contenders())
}

fn generate(rows: usize) -> Vec<Row> {
    let rng = &mut random::generator();
    let keys: Vec<_> = (0..KEYS).map(|id| format!("user-{id:06}")).collect();
    (0..rows).map(|_| (random::pick(rng, &keys).clone(), random::value(rng))).collect()
}
