//! The ready warp that has waited longest since it last issued.

use super::{WarpScheduler, Warps};
use crate::engine::Cycle;
use crate::exec::lanes_of;

pub struct LeastRecent {
    last_issues: [Cycle; 64],
    greedy: bool,
}

impl LeastRecent {
    pub fn new(greedy: bool) -> Self {
        Self { last_issues: [0; 64], greedy }
    }
}

impl WarpScheduler for LeastRecent {
    fn pick(&mut self, warps: &Warps<'_>) -> Option<usize> {
        let stay = lanes_of(warps.ready)
            .find(|&seat| self.greedy && self.last_issues[seat] + 1 == warps.cycle);
        let seat =
            stay.or_else(|| lanes_of(warps.ready).min_by_key(|&seat| self.last_issues[seat]))?;
        self.last_issues[seat] = warps.cycle;
        Some(seat)
    }
}
