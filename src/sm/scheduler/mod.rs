//! Warp schedulers: the bookkeeping that all share, and the policies chosen by `gpu.scheduler`.

mod alarms;
mod greedy;
mod lrr;
mod random;
mod state;
mod two_level;

use bevy_ecs::world::World;

pub(super) use state::{Pick, Scheduler};

use crate::engine::Registry;

/// Picks the warp that one scheduler issues from. Warps are known by their seat, from 0 to 63,
/// which a later warp may take over.
pub trait WarpScheduler: Send + Sync {
    /// Asked in each cycle in which some warp is ready, and answers with one that is. `None` issues
    /// nothing until another warp becomes ready, so it is right only while one is sure to.
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize>;

    /// This warp is spinning until another does something, so others must get their turn.
    fn spinning(&mut self, _seat: usize) {}
}

/// The warps of one scheduler in one cycle. Each mask has a bit for each seat.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Warps<'a> {
    /// Those that can issue now.
    pub ready: u64,
    /// Those that are ready or will be at a known time: not waiting for a reply or a barrier, and
    /// within `gpu.warp_limit`.
    pub unblocked: u64,
    by_age: &'a [u8],
}

impl Warps<'_> {
    /// Whether the warp in `seat` can issue now.
    pub fn is_ready(&self, seat: usize) -> bool {
        seat < 64 && self.ready >> seat & 1 != 0
    }

    /// The seats of all resident warps. One that spins counts as the youngest.
    pub fn oldest_first(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        self.by_age.iter().map(|&seat| seat.into())
    }

    /// The first seat in `among` that comes after `seat`, going round.
    pub fn next_after(seat: usize, among: u64) -> Option<usize> {
        let start = (seat + 1) % 64;
        (among != 0)
            .then(|| (start + among.rotate_right(start as u32).trailing_zeros() as usize) % 64)
    }
}

pub(super) fn register(world: &mut World) {
    type Policies = Registry<dyn WarpScheduler>;
    Policies::add(world, "gto", |_| Box::new(greedy::Greedy::then_oldest()));
    Policies::add(world, "greedy_youngest", |_| Box::new(greedy::Greedy::then_youngest()));
    Policies::add(world, "lrr", |_| Box::<lrr::LooseRoundRobin>::default());
    Policies::add(world, "two_level", |context| Box::new(two_level::TwoLevel::new(context.config)));
    Policies::add(world, "random", |context| Box::new(random::Random::new(context.seed)));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::GpuConfig;

    /// The picks of `policy` among seats 0 to 5, of which 2 is the oldest and 1 the youngest.
    fn picks(mut policy: impl WarpScheduler, ready: &[u64]) -> Vec<usize> {
        let by_age = &[2, 3, 4, 5, 0, 1];
        ready
            .iter()
            .map(|&ready| policy.pick(&Warps { ready, unblocked: ready, by_age }).unwrap())
            .collect()
    }

    #[test]
    fn a_greedy_policy_stays_on_a_warp_until_it_stalls() {
        let ready = [0b111111, 0b111001, 0b111111];
        assert_eq!(picks(greedy::Greedy::then_oldest(), &ready), [2, 3, 3]);
        assert_eq!(picks(greedy::Greedy::then_youngest(), &ready), [1, 0, 0]);
    }

    #[test]
    fn round_robin_skips_warps_that_are_not_ready() {
        assert_eq!(picks(lrr::LooseRoundRobin::default(), &[0b101010; 4]), [1, 3, 5, 1]);
    }

    #[test]
    fn two_level_keeps_to_its_active_set_until_a_member_blocks() {
        let mut config = GpuConfig::load("a100", Path::new("")).unwrap();
        config.set("two_level.active_warps", 2).unwrap();
        let ready = [0b111111, 0b111111, 0b111111, 0b111101, 0b111101];
        assert_eq!(picks(two_level::TwoLevel::new(&config), &ready), [1, 0, 1, 2, 0]);
    }

    #[test]
    fn random_picks_every_ready_warp_and_no_other() {
        let seen = picks(random::Random::new(1), &[0b100110; 50])
            .iter()
            .fold(0, |seen, seat| seen | 1 << seat);
        assert_eq!(seen, 0b100110);
    }
}
