//! Stays on a warp while it issues in every cycle, then takes the next that is ready. A warp that
//! has to wait for its pipe loses its turn, so no warp runs far ahead of the rest; but a run of
//! accesses keeps the queue to the load/store unit until it ends.

use super::{WarpScheduler, Warps};
use crate::engine::Cycle;
use crate::sm::KernelLaunch;

#[derive(Default)]
pub struct GreedyRoundRobin {
    last: usize,
    /// The cycle after the last pick.
    stays_in: Option<Cycle>,
    /// A bit for the warp that last took the queue, until it issues something else.
    in_queue: u64,
}

impl WarpScheduler for GreedyRoundRobin {
    fn launch_started(&mut self, _launch: &KernelLaunch) {
        *self = Self::default();
    }

    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        let may_stay = self.stays_in == Some(warps.cycle);
        let holder = warps.ready & warps.accessing & self.in_queue;
        let waiting = if holder == 0 { 0 } else { warps.accessing & !holder };
        let before_first = (self.last + 64 - usize::from(may_stay)) % 64;
        self.last = Warps::next_after(before_first, warps.ready & !waiting)?;
        let picked = 1 << self.last;
        self.in_queue =
            if warps.accessing & picked != 0 { picked } else { self.in_queue & !picked };
        self.stays_in = Some(warps.cycle + 1);
        Some(self.last)
    }
}
