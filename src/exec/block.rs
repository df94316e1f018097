//! What the warps of a block share: memory and barriers.

use super::Code;
use super::code::coordinates;
use super::registers::GROUP;

pub(super) const BARRIERS: usize = 16;

/// What the threads that met at a barrier said, for `bar.red`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub(super) voters: u32,
    pub(super) ayes: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Barrier {
    /// Counted in whole warps, as the hardware does.
    pub arrived_threads: u32,
    /// 0 for every warp that has not exited.
    pub expected_threads: u32,
    arrived_warps: u32,
    waiting: Vec<u32>,
    tally: Tally,
}

/// One warp's arrival at a barrier.
pub(super) struct Arrival {
    pub barrier: usize,
    pub expected_threads: u32,
    pub threads: u32,
    /// The warp, unless it goes on without waiting.
    pub waiter: Option<u32>,
    pub tally: Tally,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct BlockState {
    /// Its number in the grid, x fastest.
    pub number: u64,
    pub(super) index: [u32; 3],
    pub(super) sm: u32,
    /// Only as long as has been touched, as kernels often reserve far more than they use.
    pub(super) shared: Vec<u8>,
    pub(super) barriers: Vec<Barrier>,
    live_warps: u32,
    /// Warps that a barrier has let go, for the caller to resume.
    pub released: Vec<(u32, Tally)>,
}

impl BlockState {
    pub fn start(&mut self, code: &Code, number: u64, sm: u32) {
        self.number = number;
        self.index = coordinates(number, code.geometry.grid);
        self.sm = sm;
        self.shared.clear();
        self.barriers.clear();
        self.live_warps = code.warps_per_block();
    }

    pub fn is_finished(&self) -> bool {
        self.live_warps == 0
    }

    #[inline]
    pub(super) fn shared_span(
        &mut self,
        code: &Code,
        offset: u64,
        length: u64,
    ) -> Option<&mut [u8]> {
        let end =
            offset.checked_add(length).filter(|&end| end <= code.shared_bytes.into())? as usize;
        if self.shared.len() < end {
            self.shared.resize(end.next_multiple_of(1024), 0);
        }
        Some(&mut self.shared[offset as usize..end])
    }

    pub(super) fn arrive(&mut self, code: &Code, arrival: &Arrival) {
        if self.barriers.len() <= arrival.barrier {
            self.barriers.resize_with(arrival.barrier + 1, Barrier::default);
        }
        let barrier = &mut self.barriers[arrival.barrier];
        // A count is a multiple of 32, which narrower warps may not fill.
        let threads = code.geometry.threads_per_block();
        let is_whole_block = arrival.expected_threads == threads.next_multiple_of(GROUP as u32);
        barrier.expected_threads = if is_whole_block { 0 } else { arrival.expected_threads };
        barrier.arrived_threads += arrival.threads;
        barrier.arrived_warps += 1;
        barrier.waiting.extend(arrival.waiter);
        barrier.tally.voters += arrival.tally.voters;
        barrier.tally.ayes += arrival.tally.ayes;
        self.release_if_full(arrival.barrier);
    }

    /// A warp that has exited is no longer waited for.
    pub(super) fn exit_warp(&mut self) {
        self.live_warps -= 1;
        (0..self.barriers.len()).for_each(|barrier| self.release_if_full(barrier));
    }

    fn release_if_full(&mut self, barrier: usize) {
        let barrier = &mut self.barriers[barrier];
        let is_full = match barrier.expected_threads {
            0 => barrier.arrived_warps >= self.live_warps,
            expected => barrier.arrived_threads >= expected,
        };
        if is_full {
            let tally = std::mem::take(&mut barrier.tally);
            self.released.extend(barrier.waiting.drain(..).map(|warp| (warp, tally)));
            (barrier.arrived_threads, barrier.arrived_warps) = (0, 0);
        }
    }
}
