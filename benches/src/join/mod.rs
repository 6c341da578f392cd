//! Joins batch n of one stream with batch n of another, by key. Speed counts the rows of both.

mod dfir;
mod hand;
mod hash_join;
mod renoir;
mod timely;
mod trident;

use anyhow::Result;
use rand::seq::SliceRandom;

use crate::harness::{Contender, Engine, Measurement, Options, race};
use crate::toolkit::random;

const BATCHES: usize = 800;
const BATCH_ROWS: usize = 10_000;

/// A key and a value.
type Row = (u64, u64);

/// The answer's only row: the number of pairs, and the sum of `left * right` over their values.
type Totals = (u64, u64);

/// Two streams with the same number of whole batches.
struct Streams {
    left: Vec<Row>,
    right: Vec<Row>,
}

impl Streams {
    fn batches(&self) -> impl Iterator<Item = (&[Row], &[Row])> {
        self.left.chunks(BATCH_ROWS).zip(self.right.chunks(BATCH_ROWS))
    }
}

fn contenders() -> Vec<Contender<Streams, Totals>> {
    vec![
        Contender::plain(Engine::Trident, trident::run),
        Contender::plain(Engine::Timely, timely::plain),
        Contender::plain(Engine::Renoir, renoir::plain),
        Contender::plain(Engine::Dfir, dfir::plain).note("one thread"),
        Contender::tuned(Engine::Timely, timely::tuned),
        Contender::tuned(Engine::Renoir, renoir::tuned),
        Contender::tuned(Engine::Hand, hand::tuned),
    ]
}

pub fn measure(options: &Options) -> Result<Vec<Measurement>> {
    let streams: &Streams = Box::leak(Box::new(generate(options.scaled(BATCHES))));
    race(options, streams, streams.left.len() + streams.right.len(), contenders())
}

/// A left batch holds each key once, which no contender may rely on; a right batch draws from them
/// at random. All batches use the same keys, so joining across batches gives a wrong answer.
fn generate(batches: usize) -> Streams {
    let rng = &mut random::generator();
    let mut keys = random::keys(rng, BATCH_ROWS);
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for _ in 0..batches {
        keys.shuffle(rng);
        left.extend(keys.iter().map(|&key| (key, random::value(rng))));
        right.extend((0..BATCH_ROWS).map(|_| (*random::pick(rng, &keys), random::value(rng))));
    }
    Streams { left, right }
}

#[inline]
fn add_pair(totals: &mut Totals, left: u64, right: u64) {
    add_totals(totals, (1, left * right));
}

#[inline]
fn add_totals(totals: &mut Totals, (pairs, sum): Totals) {
    totals.0 += pairs;
    totals.1 += sum;
}

fn grand_total(parts: Vec<Totals>) -> [Totals; 1] {
    let mut totals = (0, 0);
    parts.into_iter().for_each(|part| add_totals(&mut totals, part));
    [totals]
}
