//! Stays on one warp until it stalls, then takes the oldest that is ready (`gto`; Rogers et al.,
//! MICRO 2012) or the youngest (`greedy_youngest`; NVIDIA's, by Huerta et al., MICRO 2025).

use super::{WarpScheduler, Warps};
use crate::sm::KernelLaunch;

pub struct Greedy {
    last: Option<usize>,
    prefers_youngest: bool,
}

impl Greedy {
    pub fn then_oldest() -> Self {
        Self { last: None, prefers_youngest: false }
    }

    pub fn then_youngest() -> Self {
        Self { last: None, prefers_youngest: true }
    }
}

impl WarpScheduler for Greedy {
    fn launch_started(&mut self, _launch: &KernelLaunch) {
        self.last = None;
    }

    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        if warps.ready.is_power_of_two() {
            self.last = Some(warps.ready.trailing_zeros() as usize);
        } else if !self.last.is_some_and(|seat| warps.is_ready(seat)) {
            let mut ready = warps.oldest_first().filter(|&seat| warps.is_ready(seat));
            self.last = if self.prefers_youngest { ready.next_back() } else { ready.next() };
        }
        self.last
    }
}
