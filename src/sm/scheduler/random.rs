//! Any ready warp, by the scenario's seed.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use super::{WarpScheduler, Warps};
use crate::exec::lanes_of;

pub struct Random(Pcg32);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Pcg32::seed_from_u64(seed))
    }
}

impl WarpScheduler for Random {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        lanes_of(warps.ready).nth(self.0.next_u32().checked_rem(warps.ready.count_ones())? as usize)
    }
}
