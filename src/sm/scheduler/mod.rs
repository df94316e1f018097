//! Warp schedulers: the bookkeeping that all share, and the policies chosen by `gpu.scheduler`.

mod alarms;
mod greedy;
mod greedy_lrr;
mod lrr;
mod policy;
mod random;
mod state;
mod two_level;

use bevy_ecs::world::World;

pub(super) use policy::Surroundings;
pub use policy::{SeatedWarp, WarpEvent, WarpScheduler, Warps};
pub use state::Scheduler;

use crate::engine::Registry;

pub(super) fn register(world: &mut World) {
    type Policies = Registry<dyn WarpScheduler>;
    Policies::add(world, "gto", |_| Box::new(greedy::Greedy::then_oldest()));
    Policies::add(world, "greedy_youngest", |_| Box::new(greedy::Greedy::then_youngest()));
    Policies::add(world, "lrr", |_| Box::<lrr::LooseRoundRobin>::default());
    Policies::add(world, "greedy_lrr", |_| Box::<greedy_lrr::GreedyRoundRobin>::default());
    Policies::add(world, "two_level", |context| {
        Box::new(two_level::TwoLevel::of_size(context.config.two_level_active_warps))
    });
    Policies::add(world, "random", |context| Box::new(random::Random::new(context.seed)));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::config::GpuConfig;
    use crate::engine::SmState;
    use crate::sm::warp::WarpSlots;

    /// The picks of `policy` among seats 0 to 5, of which 2 is the oldest and 1 the youngest.
    fn picks(mut policy: impl WarpScheduler, ready: &[u64]) -> Vec<usize> {
        let slots = &WarpSlots {
            warps: &mut [],
            registers: &mut [],
            divergence: &mut [],
            scoreboards: &mut [],
            stalls: &mut [],
        };
        let config = &GpuConfig::load("a100", Path::new("")).unwrap();
        let surroundings = Surroundings { slots, costs: &[], config, state: &SmState::default() };
        let by_age = &[2, 3, 4, 5, 0, 1];
        let warps = |(cycle, &ready)| Warps {
            ready,
            unblocked: ready,
            accessing: 0,
            cycle,
            scheduler: 0,
            by_age,
            surroundings,
        };
        (2..).zip(ready).map(warps).map(|warps| policy.pick(&warps).unwrap()).collect()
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
    fn greedy_round_robin_stays_on_a_warp_and_then_takes_the_next() {
        let ready = [0b101010, 0b101010, 0b101000, 0b101010, 0b100010];
        assert_eq!(picks(greedy_lrr::GreedyRoundRobin::default(), &ready), [1, 1, 3, 3, 5]);
    }

    #[test]
    fn two_level_keeps_to_its_active_set_until_a_member_blocks() {
        let ready = [0b111111, 0b111111, 0b111111, 0b111101, 0b111101];
        assert_eq!(picks(two_level::TwoLevel::of_size(2), &ready), [1, 0, 1, 2, 0]);
    }

    #[test]
    fn random_picks_every_ready_warp_and_no_other() {
        let seen = picks(random::Random::new(1), &[0b100110; 50])
            .iter()
            .fold(0, |seen, seat| seen | 1 << seat);
        assert_eq!(seen, 0b100110);
    }
}
