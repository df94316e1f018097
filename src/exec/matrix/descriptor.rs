//! The operands of `wgmma` in shared memory.

use super::tiles::transposed;
use crate::arith::dot::{LINE_BYTES, LINES, Tile};
use crate::exec::{Context, Failure, Outcome, WarpState};
use crate::program::Major;

const UNIT: u64 = LINE_BYTES as u64;

#[derive(Clone, Copy)]
pub(super) struct Descriptor {
    bits: u64,
    major: Major,
}

impl Descriptor {
    pub fn new(bits: u64, major: Major) -> Self {
        Self { bits, major }
    }

    /// The address or the offset whose field starts at bit `first`.
    fn bytes_at(self, first: u32) -> u64 {
        (self.bits >> first & 0x3fff) * UNIT
    }

    /// The units of 16 bytes that a swizzle mixes; 1 without one.
    fn width(self) -> u64 {
        [1, 8, 4, 2][(self.bits >> 62) as usize]
    }

    /// Where the eight rows of a tile are. `strip` counts along M or N, and `step` along K.
    pub fn rows(self, [strip, step]: [usize; 2]) -> impl Iterator<Item = u64> {
        let (strip, step) = (strip as u64, step as u64);
        let width = self.width();
        let (leading, stride) = (self.bytes_at(16), self.bytes_at(32));
        let first = self.bytes_at(0)
            + match self.major {
                _ if width == 1 => strip * stride + step * leading,
                Major::K => strip * stride + step * UNIT,
                Major::Lines => strip % width * UNIT + strip / width * leading + step * stride,
            };
        let base_offset = self.bits >> 49 & 7;
        (0..LINES as u64).map(move |row| {
            let address = first + row * width * UNIT;
            address ^ (((address / 128).wrapping_sub(base_offset) & (width - 1)) * UNIT)
        })
    }
}

impl WarpState<'_> {
    /// A tile of the operand with this name, with K along its lines.
    pub(super) fn described_tile(
        &self,
        (name, descriptor): (&str, Descriptor),
        place: [usize; 2],
        lane: usize,
        cx: &mut Context<'_>,
    ) -> Outcome<Tile> {
        let mut tile = Tile::default();
        let rows = bytemuck::bytes_of_mut(&mut tile).as_chunks_mut::<LINE_BYTES>().0;
        for (row, address) in rows.iter_mut().zip(descriptor.rows(place)) {
            let Some(bytes) = cx.block.shared_span(cx.code, address, UNIT) else {
                return Err(self.stray_descriptor(name, descriptor, address, lane, cx));
            };
            row.copy_from_slice(bytes);
        }
        Ok(if descriptor.major == Major::K { tile } else { transposed(&tile) })
    }

    #[cold]
    fn stray_descriptor(
        &self,
        name: &str,
        descriptor: Descriptor,
        address: u64,
        lane: usize,
        cx: &Context<'_>,
    ) -> Box<Failure> {
        let [start, leading, stride] = [0, 16, 32].map(|first| descriptor.bytes_at(first));
        let what = format!(
            "reads {name} at offset {address} of shared memory, which has {} bytes: out of bounds; its \
             descriptor starts at {start}, with a leading offset of {leading} and a stride of {stride}",
            cx.code.shared_bytes
        );
        self.fault(cx, lane, &what)
    }
}
