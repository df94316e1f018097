//! Any ready warp, by the scenario's seed.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use super::{WarpScheduler, Warps};
use crate::exec::lanes_of;
use crate::sm::KernelLaunch;

pub struct Random {
    seed: u64,
    generator: Pcg32,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed, generator: Pcg32::seed_from_u64(seed) }
    }
}

impl WarpScheduler for Random {
    fn launch_started(&mut self, _launch: &KernelLaunch) {
        *self = Self::new(self.seed);
    }

    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        let choice = self.generator.next_u32().checked_rem(warps.ready.count_ones())?;
        lanes_of(warps.ready).nth(choice as usize)
    }
}
