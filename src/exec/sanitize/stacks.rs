//! Which bytes of a warp's local variables its lanes have yet to write.

use std::ops::Range;

use crate::exec::LaneMask;
use crate::program::Declared;

/// For each byte of the stack, the lanes in which it is unwritten. Parameters and spills never are.
#[derive(Clone, Default)]
pub struct Stacks(Vec<LaneMask>);

impl Stacks {
    /// The lanes take `frame` for a function with these local variables.
    pub fn enter<'a>(
        &mut self,
        lanes: LaneMask,
        frame: Range<u32>,
        locals: impl Iterator<Item = &'a Declared>,
    ) {
        self.write(lanes, frame.clone());
        for Declared { bytes, .. } in locals {
            self.declare(lanes, frame.start + bytes.start..frame.start + bytes.end);
        }
    }

    pub fn declare(&mut self, lanes: LaneMask, bytes: Range<u32>) {
        self.0.resize(self.0.len().max(bytes.end as usize), 0);
        self.of(bytes).iter_mut().for_each(|unwritten| *unwritten |= lanes);
    }

    #[inline]
    pub fn write(&mut self, lanes: LaneMask, bytes: Range<u32>) {
        self.of(bytes).iter_mut().for_each(|unwritten| *unwritten &= !lanes);
    }

    /// For each of `bytes`, the lanes that have not written it.
    #[inline]
    pub fn unwritten(&mut self, bytes: Range<u32>) -> &[LaneMask] {
        self.of(bytes)
    }

    #[inline]
    fn of(&mut self, bytes: Range<u32>) -> &mut [LaneMask] {
        let end = self.0.len().min(bytes.end as usize);
        &mut self.0[end.min(bytes.start as usize)..end]
    }
}
