//! Where buffers lie, to kernels and to the caches.

use std::ops::Range;

use super::{Buffer, BufferId, Device, State};
use crate::program::address::{FUNCTION_WINDOW, GLOBAL_START, SHARED_WINDOW, WINDOW_BYTES};

const RANGE_BITS: u32 = GLOBAL_START.ilog2();
/// A buffer starts in the middle of its range.
const MIDDLE: u64 = 1 << (RANGE_BITS - 1);
/// Beyond this many, the table of ranges would take too much of the host's memory.
const MOST_RANGES: usize = 1 << 21;

/// The alignment of `cudaMalloc`.
pub const PHYSICAL_ALIGN: u64 = 512;
/// The physical addresses of the largest DRAM. Local memory follows them.
const DRAM_PHYSICAL: Range<u64> = 0..256 << 30;
/// Those of the host's memory, which takes none of the card's capacity.
pub const HOST_PHYSICAL: Range<u64> = 384 << 30..480 << 30;
/// Where buffers with no [`Mapping`] start, once others have one.
pub(super) const UNMAPPED_PHYSICAL: u64 = HOST_PHYSICAL.end;

/// Where a buffer is to lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// What kernels see.
    pub address: u64,
    /// What the caches and DRAM see.
    pub physical: u64,
}

impl Mapping {
    /// Why a buffer of `bytes` cannot lie here, to follow its name.
    pub fn check(self, bytes: u64) -> Result<(), String> {
        let Self { address, physical } = self;
        let end = address.checked_add(bytes).filter(|_| address != 0);
        let is_global = |end| end <= SHARED_WINDOW || address >= FUNCTION_WINDOW + WINDOW_BYTES;
        if !end.is_some_and(is_global) {
            return Err(format!("cannot lie at {address:#x}, which is no global address"));
        }
        let fits = |zone: Range<u64>| zone.contains(&physical) && bytes <= zone.end - physical;
        if !fits(DRAM_PHYSICAL) && !fits(HOST_PHYSICAL) {
            return Err(format!(
                "must lie physically in {DRAM_PHYSICAL:#x?}, or in {HOST_PHYSICAL:#x?} for the host's memory"
            ));
        }
        if address % PHYSICAL_ALIGN != physical % PHYSICAL_ALIGN {
            return Err(format!(
                "must have addresses that differ by a multiple of {PHYSICAL_ALIGN}, as pages do"
            ));
        }
        Ok(())
    }
}

/// Where the buffer of a range starts.
pub fn range_address(range: usize) -> u64 {
    (range as u64 + 1) * GLOBAL_START + MIDDLE
}

/// The range of an address, and its offset from the start of that range's buffer.
#[inline]
pub(super) fn locate(address: u64) -> (usize, i64) {
    let range = ((address >> RANGE_BITS) as usize).wrapping_sub(1);
    (range, (address % GLOBAL_START) as i64 - MIDDLE as i64)
}

impl Device {
    pub(super) fn insert(&mut self, address: u64, buffer: Buffer) -> BufferId {
        let end = address + buffer.bytes.max(1) as u64;
        self.elsewhere.extract_if(address..end, |_, _| true).for_each(drop);
        match locate(address) {
            (range, 0) if range < MOST_RANGES => {
                self.buffers.resize_with(self.buffers.len().max(range + 1), Buffer::default);
                self.buffers[range] = buffer;
            }
            _ => _ = self.elsewhere.insert(address, buffer),
        }
        BufferId(address)
    }

    pub(super) fn is_vacant(&self, range: usize, bytes: u64) -> bool {
        self.buffers.get(range).is_none_or(|buffer| buffer.state == State::Vacant)
            && self.overlapped(range_address(range), bytes).is_none()
    }

    /// A live buffer that has any of these bytes.
    pub(super) fn overlapped(&self, address: u64, bytes: u64) -> Option<&Buffer> {
        let last = address + bytes.saturating_sub(1);
        let inside = self.elsewhere.range(address..=last).map(|(&start, buffer)| (start, buffer));
        let mut near = self.neighbours(address).chain(self.neighbours(last)).chain(inside);
        let found = near.find(|&(start, buffer)| {
            let end = start + buffer.bytes.max(1) as u64;
            buffer.state == State::Live && start <= last && address < end
        });
        found.map(|(_, buffer)| buffer)
    }

    /// The buffers, live or freed, that `address` may belong to, each after its start.
    pub(super) fn neighbours(&self, address: u64) -> impl Iterator<Item = (u64, &Buffer)> {
        let range = locate(address).0;
        let of_range = self.buffers.get(range).filter(|buffer| buffer.state != State::Vacant);
        let before = self.elsewhere.range(..=address).next_back();
        let after = self.elsewhere.range(address..).next();
        let others = before.into_iter().chain(after).map(|(&start, buffer)| (start, buffer));
        of_range.map(|buffer| (range_address(range), buffer)).into_iter().chain(others)
    }
}
