//! Evicts any line of the set, by the scenario's seed.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use super::Replacement;

pub struct Random {
    ways: usize,
    generator: Pcg32,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { ways: 1, generator: Pcg32::seed_from_u64(seed) }
    }
}

impl Replacement for Random {
    fn resize(&mut self, _sets: usize, ways: usize) {
        self.ways = ways;
    }

    fn victim(&mut self, _set: usize) -> usize {
        self.generator.next_u32() as usize % self.ways
    }
}
