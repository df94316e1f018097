//! Cache replacement policies, chosen by `gpu.l1.replacement` and `gpu.l2.replacement`.

mod fifo;
mod lru;
mod random;

use std::ops::Range;
use std::sync::Arc;

use bevy_ecs::world::World;

pub use lru::Lru;

use super::CacheAccess;
use crate::engine::{PolicyContext, Registry};

/// Picks the line that one cache evicts, knowing who asks for what. It lasts as long as the device.
/// Empty ways are filled first, without asking.
pub trait ReplacementPolicy: Send + Sync {
    /// The cache is empty and has this shape. It comes before the first access of each launch for
    /// L1, whose size follows the kernel, and before the first after a flush for L2.
    fn emptied(&mut self, sets: usize, ways: usize);

    /// The access found its line in `way`.
    fn hit(&mut self, _access: &mut CacheAccess<'_>, _way: usize) {}

    /// The access's line has taken `way`.
    fn fill(&mut self, _access: &mut CacheAccess<'_>, _way: usize) {}

    /// The way to evict from the access's set, which is full.
    fn victim(&mut self, access: &mut CacheAccess<'_>) -> usize;

    /// These sets will be used soon. It may only speed the host up, and change nothing.
    fn warm_host_cache(&self, _sets: Range<usize>) {}
}

/// The short form of a [`ReplacementPolicy`], for one that needs only sets and ways. It is made
/// afresh each time that its cache is emptied.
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
    fn prefetch(&self, _sets: Range<usize>) {}
}

/// A [`Replacement`] as a [`ReplacementPolicy`].
pub struct Remade<R, F> {
    make: F,
    policy: Option<R>,
}

impl<R: Replacement, F: Fn() -> R> Remade<R, F> {
    pub fn by(make: F) -> Box<Self> {
        Box::new(Self { make, policy: None })
    }
}

impl<R: Replacement, F: Fn() -> R + Send + Sync> ReplacementPolicy for Remade<R, F> {
    fn emptied(&mut self, sets: usize, ways: usize) {
        self.policy.insert((self.make)()).resize(sets, ways);
    }

    fn hit(&mut self, access: &mut CacheAccess<'_>, way: usize) {
        self.policy.iter_mut().for_each(|policy| policy.hit(access.set, way));
    }

    fn fill(&mut self, access: &mut CacheAccess<'_>, way: usize) {
        self.policy.iter_mut().for_each(|policy| policy.fill(access.set, way));
    }

    fn victim(&mut self, access: &mut CacheAccess<'_>) -> usize {
        self.policy.as_mut().map_or(0, |policy| policy.victim(access.set))
    }

    fn warm_host_cache(&self, sets: Range<usize>) {
        if let Some(policy) = &self.policy {
            policy.prefetch(sets);
        }
    }
}

/// Makes `name` a value of `gpu.l1.replacement` and `gpu.l2.replacement`.
pub fn add_replacement<R: Replacement + 'static>(
    world: &mut World,
    name: &str,
    make: impl Fn(&PolicyContext<'_>) -> R + Send + Sync + 'static,
) {
    let make = Arc::new(make);
    Registry::<dyn ReplacementPolicy>::add(world, name, move |context| {
        let make = Arc::clone(&make);
        let config = context.config.clone();
        let seed = context.seed;
        Remade::by(move || make(&PolicyContext { config: &config, seed }))
    });
}

pub(super) fn register(world: &mut World) {
    type Policies = Registry<dyn ReplacementPolicy>;
    Policies::add(world, "lru", |_| Remade::by(Lru::default));
    Policies::add(world, "fifo", |_| Remade::by(fifo::Fifo::default));
    add_replacement(world, "random", |context| random::Random::new(context.seed));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{Lookup, Tags};

    fn hits(policy: Box<dyn ReplacementPolicy>, lines: impl IntoIterator<Item = u32>) -> usize {
        let mut tags = Tags::new(policy);
        tags.empty(4, 4);
        lines.into_iter().filter(|&line| matches!(tags.touch(line), Ok(Lookup::Hit { .. }))).count()
    }

    #[test]
    fn lru_keeps_a_line_that_is_reused_and_fifo_does_not() {
        let lines = [0, 1, 2, 3, 0, 4, 0];
        assert_eq!(hits(Remade::by(Lru::default), lines), 2);
        assert_eq!(hits(Remade::by(fifo::Fifo::default), lines), 1);
    }

    #[test]
    fn a_loop_one_line_too_long_thrashes_lru_but_not_random() {
        let lines = || (0..500).map(|n| n % 5);
        assert_eq!(hits(Remade::by(Lru::default), lines()), 0);
        assert!(hits(Remade::by(|| random::Random::new(1)), lines()) > 200);
    }
}
