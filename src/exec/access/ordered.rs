//! Accesses that order threads across SMs: atomics, and volatile or scoped loads and stores.
//!
//! Under the timing model their addresses are checked at issue, but they take effect on their way to
//! L2, in order of cycle over all SMs, and their results land with the reply.

use std::collections::VecDeque;
use std::ops::Range;

use slab::Slab;

use super::deferred::DeferredAccess;
use crate::exec::extent::{NOWHERE, hull, overlap};
use crate::exec::{Code, Device, DeviceView, LaneMask, WarpState};

/// One SM's ordered accesses, from their issue to their reply.
#[derive(Clone, Debug)]
pub struct OrderedAccesses {
    in_flight: Slab<DeferredAccess>,
    /// Those that have not left the SM, in order of issue.
    queued: VecDeque<usize>,
    /// Holds every byte on which those have yet to take effect.
    extent: Range<u64>,
}

impl Default for OrderedAccesses {
    fn default() -> Self {
        Self { in_flight: Slab::new(), queued: VecDeque::new(), extent: NOWHERE }
    }
}

impl OrderedAccesses {
    /// Gives the number that it is known by.
    pub(super) fn issue(&mut self, access: DeferredAccess) -> u32 {
        self.extent = hull(&self.extent, &access.extent);
        let number = self.in_flight.insert(access);
        self.queued.push_back(number);
        number as u32
    }

    #[inline]
    pub(in crate::exec) fn are_settled(&self) -> bool {
        self.extent.is_empty()
    }

    /// How many must go ahead of a plain access to `bytes`, which takes effect at issue.
    pub(in crate::exec) fn overtaken(&self, bytes: &Range<u64>) -> usize {
        if !overlap(&self.extent, bytes) {
            return 0;
        }
        let is_overtaken = |&number: &usize| overlap(&self.in_flight[number].extent, bytes);
        self.queued.iter().rposition(is_overtaken).map_or(0, |last| last + 1)
    }

    /// Makes those take effect.
    pub(in crate::exec) fn settle(
        &mut self,
        bytes: &Range<u64>,
        code: &Code,
        device: &mut DeviceView<'_>,
    ) {
        let count = self.overtaken(bytes);
        for &number in self.queued.range(..count) {
            self.in_flight[number].take_effect(code, device.whole());
        }
        if count == self.queued.len() {
            self.extent = NOWHERE;
        }
    }

    /// The oldest leaves the SM. With no results to land, that is the end of it. Gives its lanes.
    pub fn depart(&mut self, code: &Code, device: &mut Device) -> LaneMask {
        let mut lanes = 0;
        if let Some(number) = self.queued.pop_front() {
            let access = &mut self.in_flight[number];
            access.take_effect(code, device);
            lanes = access.lanes();
            if code.kernel.program.insts[access.pc as usize].results.is_empty() {
                self.in_flight.remove(number);
            }
        }
        if self.queued.is_empty() {
            self.extent = NOWHERE;
        }
        lanes
    }

    /// Gives an access's results to its warp.
    pub fn land(&mut self, number: u32, warp: &mut WarpState<'_>, code: &Code) {
        self.in_flight.remove(number as usize).land(warp, code);
    }

    /// A copy in which all have taken effect; `None` if that would change memory.
    pub fn without_progress(&self, code: &Code, device: &mut Device) -> Option<Self> {
        let mut copy = self.clone();
        let (_, has_changed) = device
            .try_out(|device| copy.settle(&(0..u64::MAX), code, &mut DeviceView::Whole(device)));
        (!has_changed).then_some(copy)
    }
}
