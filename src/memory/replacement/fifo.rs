//! Evicts the line that came in first, however much it has been used.

use super::Replacement;

#[derive(Default)]
pub struct Fifo {
    ways: usize,
    oldest: Vec<usize>,
}

impl Replacement for Fifo {
    fn resize(&mut self, sets: usize, ways: usize) {
        *self = Self { ways, oldest: vec![0; sets] };
    }

    fn fill(&mut self, set: usize, way: usize) {
        self.oldest[set] = (way + 1) % self.ways;
    }

    fn victim(&mut self, set: usize) -> usize {
        self.oldest[set]
    }
}
