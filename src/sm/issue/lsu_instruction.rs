//! An instruction's way through the load/store unit.

use super::borrows::Residents;
use crate::engine::{Cycle, PipeKind, Ticks};
use crate::memory::{LINE_BYTES, Request};
use crate::program::Pc;
use crate::sm::cost::Cost;
use crate::sm::warp::Ready;
use crate::sm::{KernelLaunch, LoadStoreUnit};

/// An instruction for the load/store unit, whose values have been moved already.
pub struct LsuInstruction<'a> {
    pub slot: usize,
    pub pc: Pc,
    pub now: Cycle,
    pub cost: &'a Cost,
    pub launch: &'a KernelLaunch,
}

impl LsuInstruction<'_> {
    /// Takes `passes` of the load/store unit for `bytes` a lane, and gives the cycle of the last.
    #[inline(always)]
    pub fn pass_through(
        &self,
        passes: u32,
        bytes: u32,
        residents: &mut Residents<'_>,
        lsu: &mut LoadStoreUnit,
    ) -> Cycle {
        // A narrow warp leaves some of its first pass to others, as the SM keeps its lanes.
        let filled = (self.launch.code.config.warp_size * bytes.max(4)).min(LINE_BYTES);
        let duration = Ticks::at((passes - 1).into()) + Ticks::at(filled.into()) / LINE_BYTES;
        let scheduler = residents.slots.warps[self.slot].scheduler();
        let passage = lsu.enter(self.cost, scheduler, self.now, duration);
        residents.schedulers[scheduler].close(PipeKind::LoadStore, self.now, passage.reopens);
        passage.last_pass
    }

    /// What its requests of `cycle` have in common.
    #[inline(always)]
    pub fn sender(&self, cycle: Cycle, residents: &Residents<'_>) -> Request {
        Request {
            cycle,
            block: residents.slots.warps[self.slot].block,
            pc: self.pc,
            sm: residents.sm.number as u16,
            slot: self.slot as u16,
            ..Request::default()
        }
    }

    #[inline]
    pub fn produce(&self, ready: Ready, residents: &mut Residents<'_>) {
        residents.slots.scoreboards[self.slot].produce(self.cost, ready);
    }
}
