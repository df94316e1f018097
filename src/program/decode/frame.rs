//! The layout of a function's frame.

use super::Decoded;
use super::types::Layout;
use crate::program::Slot;

/// CUDA's limit on a thread's local memory.
const MAX_FRAME_BYTES: u32 = 512 << 10;

/// The parameters of one call take the place of those of the last.
#[derive(Default)]
pub struct Frame {
    pub top: u32,
    /// Nothing below this is ever given out again.
    floor: u32,
    pub bytes: u32,
    pub align: u32,
}

impl Frame {
    /// A slot for the whole life of the function.
    pub fn keep(&mut self, layout: Layout) -> Decoded<Slot> {
        self.top = self.bytes;
        let slot = self.lend(layout)?;
        self.floor = self.top;
        Ok(slot)
    }

    /// A slot until the next `release`.
    pub fn lend(&mut self, layout: Layout) -> Decoded<Slot> {
        let offset = layout.place(self.top, MAX_FRAME_BYTES, "the function's local memory")?;
        self.top = offset + layout.bytes as u32;
        self.bytes = self.bytes.max(self.top);
        self.align = self.align.max(layout.align);
        Ok(Slot { offset, bytes: layout.bytes as u32 })
    }

    pub fn release(&mut self, top: u32) {
        self.top = top.max(self.floor);
    }
}
