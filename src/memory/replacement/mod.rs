//! Cache replacement policies, chosen by `gpu.l1.replacement` and `gpu.l2.replacement`.

mod fifo;
mod lru;
mod random;

use bevy_ecs::world::World;

pub use lru::Lru;

use crate::engine::Registry;

/// Picks the line that one cache evicts. Empty ways are filled first, without asking.
pub trait Replacement: Send + Sync {
    /// Gives the cache's shape, once, before any other call.
    fn resize(&mut self, sets: usize, ways: usize);

    /// A line was used again.
    fn hit(&mut self, _set: usize, _way: usize) {}

    /// A new line has taken this way.
    fn fill(&mut self, _set: usize, _way: usize) {}

    /// The way to evict from a full set.
    fn victim(&mut self, set: usize) -> usize;

    /// These sets will be used soon. It may only speed the host up, and change nothing.
    fn prefetch(&self, _sets: std::ops::Range<usize>) {}
}

pub(super) fn register(world: &mut World) {
    type Policies = Registry<dyn Replacement>;
    Policies::add(world, "lru", |_| Box::<Lru>::default());
    Policies::add(world, "fifo", |_| Box::<fifo::Fifo>::default());
    Policies::add(world, "random", |context| Box::new(random::Random::new(context.seed)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{Lookup, Tags};

    fn hits(policy: Box<dyn Replacement>, lines: impl IntoIterator<Item = u32>) -> usize {
        let mut tags = Tags::new(4, 4, policy);
        lines.into_iter().filter(|&line| matches!(tags.claim(line), Lookup::Hit(_))).count()
    }

    #[test]
    fn lru_keeps_a_line_that_is_reused_and_fifo_does_not() {
        let lines = [0, 1, 2, 3, 0, 4, 0];
        assert_eq!(hits(Box::<Lru>::default(), lines), 2);
        assert_eq!(hits(Box::<fifo::Fifo>::default(), lines), 1);
    }

    #[test]
    fn a_loop_one_line_too_long_thrashes_lru_but_not_random() {
        let lines = || (0..500).map(|n| n % 5);
        assert_eq!(hits(Box::<Lru>::default(), lines()), 0);
        assert!(hits(Box::new(random::Random::new(1)), lines()) > 200);
    }
}
