//! Stays on a warp while it issues in every cycle, then takes the next that is ready. A warp that
//! has to wait for its pipe loses its turn, so no warp runs far ahead of the rest.

use super::{WarpScheduler, Warps};
use crate::engine::Cycle;
use crate::sm::KernelLaunch;

#[derive(Default)]
pub struct GreedyRoundRobin {
    last: usize,
    /// The cycle after the last pick.
    stays_in: Option<Cycle>,
}

impl WarpScheduler for GreedyRoundRobin {
    fn launch_started(&mut self, _launch: &KernelLaunch) {
        *self = Self::default();
    }

    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        let may_stay = self.stays_in == Some(warps.cycle);
        self.last = Warps::next_after((self.last + 64 - usize::from(may_stay)) % 64, warps.ready)?;
        self.stays_in = Some(warps.cycle + 1);
        Some(self.last)
    }
}
