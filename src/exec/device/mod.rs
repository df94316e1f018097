//! Global memory. A buffer has an address range of its own, far from the others, so an access finds
//! its buffer with a shift, and a stray one is blamed on the buffer that it strayed from. One at
//! any other address, such as memory that the host shares, is looked up when the shift misses.

mod checkpoint;
mod journal;
mod mirror;
mod pending;
mod places;
mod strays;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;

use self::checkpoint::Checkpoint;
use self::journal::Journal;
use self::mirror::Mirror;
pub use self::mirror::{FetchedPage, HostMemory};
pub use self::pending::PendingStores;
pub use self::places::{HOST_PHYSICAL, Mapping, PHYSICAL_ALIGN, range_address};
use self::places::{UNMAPPED_PHYSICAL, locate};
use self::strays::StrayLoads;
pub use self::strays::USUAL_SLACK;
pub use self::view::DeviceView;
use super::allocator::Allocator;
use super::output::Output;
use super::texture::Textures;
use super::{Failure, FailureKind};

/// A buffer of one [`Gpu`](crate::Gpu).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BufferId(u64);

#[derive(Default)]
struct Buffer {
    name: String,
    words: Vec<u64>,
    bytes: usize,
    /// Where the caches and DRAM see it.
    physical: u64,
    state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    /// No buffer has had this range.
    #[default]
    Vacant,
    Live,
    Freed,
}

/// The values that outlive a block.
#[derive(Default)]
pub struct Device {
    /// By their range.
    buffers: Vec<Buffer>,
    /// Those that are not in the middle of a range, by their address.
    elsewhere: BTreeMap<u64, Buffer>,
    next_range: usize,
    next_physical: u64,
    used: u64,
    mirror: Mirror,
    pub(super) stray_loads: StrayLoads,
    pub(super) bank: Vec<u8>,
    pub output: Output,
    pub textures: Textures,
    /// `None` until a kernel calls `malloc`.
    pub(super) heap: Option<Box<Allocator>>,
    /// While a deadlock is looked for.
    pub(super) journal: Option<Journal>,
    /// While blocks run on trial.
    checkpoint: Option<Box<Checkpoint>>,
}

impl Buffer {
    fn zeros(name: &str, bytes: u64, physical: u64) -> Result<Self, Failure> {
        let words = usize::try_from(bytes.div_ceil(8)).ok();
        let words = words.and_then(|n| bytemuck::try_zeroed_vec(n).ok()).ok_or_else(|| {
            let message =
                format!("the host cannot hold the {bytes} bytes of `{name}`; make it smaller");
            Failure::new(FailureKind::Invalid, message)
        })?;
        Ok(Self { name: name.into(), words, bytes: bytes as usize, physical, state: State::Live })
    }

    #[inline]
    fn contents_mut(&mut self) -> &mut [u8] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[..self.bytes]
    }

    #[inline]
    fn holds(&self, start: u64, length: u64) -> bool {
        start.checked_add(length).is_some_and(|end| end <= self.bytes as u64)
    }

    #[inline]
    fn peek(&self, start: u64, length: u64) -> (&[u8], u64) {
        let bytes = bytemuck::cast_slice(&self.words);
        (&bytes[start as usize..(start + length) as usize], self.physical + start)
    }

    #[inline]
    fn span(&mut self, start: u64, length: u64) -> (&mut [u8], u64) {
        let bytes = bytemuck::cast_slice_mut(&mut self.words);
        (&mut bytes[start as usize..(start + length) as usize], self.physical + start)
    }
}

impl Device {
    /// The bytes that [`Self::allocate`] has given out, with their padding.
    pub fn used(&self) -> u64 {
        self.used
    }

    /// A buffer in the next range that no other has had, and physically after the last.
    pub fn allocate(&mut self, name: &str, bytes: u64) -> Result<BufferId, Failure> {
        let buffer = Buffer::zeros(name, bytes, self.next_physical)?;
        while !self.is_vacant(self.next_range, bytes) {
            self.next_range += 1;
        }
        let padded = bytes.next_multiple_of(PHYSICAL_ALIGN);
        self.used += padded;
        self.next_physical += padded;
        Ok(self.insert(range_address(self.next_range), buffer))
    }

    /// Leaves DRAM's addresses to the buffers that have a [`Mapping`].
    pub fn make_way_for_mappings(&mut self) {
        self.next_physical = self.next_physical.max(UNMAPPED_PHYSICAL);
    }

    pub fn allocate_at(
        &mut self,
        name: &str,
        bytes: u64,
        mapping: Mapping,
    ) -> Result<BufferId, Failure> {
        let refuse = |why| Failure::new(FailureKind::Invalid, format!("`{name}` {why}"));
        mapping.check(bytes).map_err(refuse)?;
        if let Some(other) = self.overlapped(mapping.address, bytes) {
            return Err(refuse(format!("overlaps `{}`; give it another address", other.name)));
        }
        self.make_way_for_mappings();
        let buffer = Buffer::zeros(name, bytes, mapping.physical)?;
        Ok(self.insert(mapping.address, buffer))
    }

    /// Its name stays, for a message about a later access.
    pub fn free(&mut self, id: BufferId) {
        let buffer = self.buffer_mut(id);
        let name = std::mem::take(&mut buffer.name);
        *buffer = Buffer { name, state: State::Freed, ..Buffer::default() };
        self.mirror.forget(id.0);
    }

    pub fn address(buffer: BufferId) -> u64 {
        buffer.0
    }

    fn buffer(&self, BufferId(address): BufferId) -> &Buffer {
        self.elsewhere.get(&address).unwrap_or_else(|| &self.buffers[locate(address).0])
    }

    fn buffer_mut(&mut self, BufferId(address): BufferId) -> &mut Buffer {
        self.elsewhere.get_mut(&address).unwrap_or_else(|| &mut self.buffers[locate(address).0])
    }

    pub fn bytes(&self, buffer: BufferId) -> &[u8] {
        let buffer = self.buffer(buffer);
        &bytemuck::cast_slice(&buffer.words)[..buffer.bytes]
    }

    pub fn bytes_mut(&mut self, buffer: BufferId) -> &mut [u8] {
        self.buffer_mut(buffer).contents_mut()
    }

    /// Whether a kernel has called `malloc`, after which the heap's size is fixed.
    pub fn has_heap(&self) -> bool {
        self.heap.is_some()
    }

    /// Frees the heap, and says whether there was one. The next `malloc` makes another.
    pub fn drop_heap(&mut self) -> bool {
        self.heap.take().map(|heap| self.free(BufferId(heap.start()))).is_some()
    }

    /// Readies the device for a kernel whose constant bank is `bank`.
    pub fn begin_launch(&mut self, bank: Vec<u8>) {
        self.bank = bank;
    }

    /// The `length` bytes at `address` and their physical address, if they lie in one buffer.
    #[inline]
    pub(super) fn span(&mut self, address: u64, length: u64) -> Option<(&mut [u8], u64)> {
        let (range, offset) = locate(address);
        if self.buffers.get(range).is_some_and(|buffer| buffer.holds(offset as u64, length)) {
            return Some(self.buffers[range].span(offset as u64, length));
        }
        self.span_elsewhere(address, length)
    }

    #[inline(never)]
    fn span_elsewhere(&mut self, address: u64, length: u64) -> Option<(&mut [u8], u64)> {
        let (&start, buffer) = self.elsewhere.range_mut(..=address).next_back()?;
        let offset = address - start;
        if !buffer.holds(offset, length) {
            return None;
        }
        self.mirror.fetch(start, buffer.contents_mut(), offset..offset + length)?;
        Some(buffer.span(offset, length))
    }

    /// As [`Self::span`], but `None` also for the host's bytes until they have been fetched.
    #[inline]
    pub(super) fn peek(&self, address: u64, length: u64) -> Option<(&[u8], u64)> {
        let (range, offset) = locate(address);
        match self.buffers.get(range) {
            Some(buffer) if buffer.holds(offset as u64, length) => {
                Some(buffer.peek(offset as u64, length))
            }
            _ => self.peek_elsewhere(address, length),
        }
    }

    #[inline(never)]
    fn peek_elsewhere(&self, address: u64, length: u64) -> Option<(&[u8], u64)> {
        let (&start, buffer) = self.elsewhere.range(..=address).next_back()?;
        let offset = address - start;
        let is_here =
            buffer.holds(offset, length) && self.mirror.is_current(start, offset..offset + length);
        is_here.then(|| buffer.peek(offset, length))
    }

    /// The buffer that has the byte at `address`.
    fn holder(&self, address: u64) -> Option<BufferId> {
        let holds =
            |&(start, buffer): &(u64, &Buffer)| buffer.holds(address.wrapping_sub(start), 1);
        self.neighbours(address).find(holds).map(|(start, _)| BufferId(start))
    }

    #[inline]
    fn write(&mut self, address: u64, bytes: &[u8]) -> Option<()> {
        self.note_write(address, bytes.len() as u64);
        self.span(address, bytes.len() as u64).map(|(span, _)| span.copy_from_slice(bytes))
    }

    /// Keeps the bytes that are about to be written, if they may have to be put back.
    #[inline]
    pub(super) fn note_write(&mut self, address: u64, length: u64) {
        if self.checkpoint.is_some() {
            self.save_pages(address, length);
        }
        if self.journal.is_some() {
            self.save_bytes(address, length);
        }
    }
}
