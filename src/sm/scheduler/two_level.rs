//! Round robin within a small active set. A warp leaves the set when it blocks on memory or a
//! barrier, so warps reach their loads at different times (Gebhart et al., ISCA 2011).

use super::{WarpScheduler, Warps};
use crate::sm::KernelLaunch;

pub struct TwoLevel {
    size: u32,
    active: u64,
    last_issued: usize,
    last_promoted: usize,
}

impl TwoLevel {
    pub fn of_size(size: u32) -> Self {
        Self { size, active: 0, last_issued: 0, last_promoted: 63 }
    }
}

impl WarpScheduler for TwoLevel {
    fn launch_started(&mut self, _launch: &KernelLaunch) {
        *self = Self::of_size(self.size);
    }

    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        self.active &= warps.unblocked;
        while self.active.count_ones() < self.size
            && let Some(seat) =
                Warps::next_after(self.last_promoted, warps.unblocked & !self.active)
        {
            self.active |= 1 << seat;
            self.last_promoted = seat;
        }
        self.last_issued = Warps::next_after(self.last_issued, warps.ready & self.active)?;
        Some(self.last_issued)
    }

    fn spinning(&mut self, seat: usize) {
        self.active &= !(1 << seat);
    }
}
