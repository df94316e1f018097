//! Loose round robin: the next warp after the last that is ready.

use super::{WarpScheduler, Warps};
use crate::sm::KernelLaunch;

#[derive(Default)]
pub struct LooseRoundRobin {
    last: usize,
}

impl WarpScheduler for LooseRoundRobin {
    fn launch_started(&mut self, _launch: &KernelLaunch) {
        self.last = 0;
    }

    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        self.last = Warps::next_after(self.last, warps.ready)?;
        Some(self.last)
    }
}
