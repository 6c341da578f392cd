//! Seeded randomness, so that every run sees the same input.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A named algorithm, since `SmallRng` and `StdRng` may differ between platforms and versions.
pub type Generator = Xoshiro256PlusPlus;

pub fn generator() -> Generator {
    Generator::seed_from_u64(1)
}

/// Keys from the whole range of `u64`, so that nobody can use them as array indexes.
pub fn keys(rng: &mut Generator, count: usize) -> Vec<u64> {
    (0..count).map(|_| rng.random()).collect()
}

/// A value small enough that no sum overflows.
pub fn value(rng: &mut Generator) -> u64 {
    rng.random_range(0..1_000)
}

pub fn pick<'a, T>(rng: &mut Generator, choices: &'a [T]) -> &'a T {
    &choices[rng.random_range(0..choices.len())]
}
