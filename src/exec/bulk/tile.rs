//! What one bulk copy moves: a box of a tensor, or a run of bytes, which is a box of one row.

use std::ops::Range;

use super::CHUNK_BYTES;
use super::tensor_map::TensorMap;
use crate::arith::Type;
use crate::program::Route;

/// A tiled copy's shared address is a multiple of this, and a swizzle goes by the row of this size.
const BANK_ROW_BYTES: u32 = 128;
/// More than any SM's shared memory.
const MOST_BOX_BYTES: u64 = 1 << 22;
/// What stands out of bounds, in each 16 bits, if the map asks for NaN.
const NAN_FILL: u16 = 0x7ff7;

/// For each piece of `length` bytes that start at `offset` of shared memory: where it lies, and
/// which of the bytes it has.
pub fn swizzled_chunks(
    offset: u32,
    length: usize,
    swizzle_bytes: u32,
) -> impl Iterator<Item = (u64, Range<usize>)> {
    let piece = if swizzle_bytes == 0 { length.max(1) } else { CHUNK_BYTES };
    let turns = (swizzle_bytes / CHUNK_BYTES as u32).max(1);
    (0..length).step_by(piece).map(move |start| {
        let address = offset + start as u32;
        let moved = address ^ (address / BANK_ROW_BYTES % turns * CHUNK_BYTES as u32);
        (moved.into(), start..start + piece)
    })
}

/// The part of a row that is in bounds.
pub struct Row {
    pub address: u64,
    /// Its bytes in the box.
    pub within: Range<usize>,
}

pub enum Tile {
    Plain { address: u64, bytes: u32 },
    Tensor { map: TensorMap, corner: Vec<i64> },
}

impl Tile {
    /// This and the next give the words of a fault.
    pub fn plain(address: u64, bytes: u32) -> Result<Self, String> {
        if !(bytes as usize).is_multiple_of(CHUNK_BYTES) {
            return Err(format!("copies {bytes} bytes in bulk; that must be a multiple of 16"));
        }
        Ok(Self::Plain { address, bytes })
    }

    pub fn of_tensor(map: &TensorMap, corner: &[u32], route: Route) -> Result<Self, String> {
        map.check().map_err(|why| format!("uses a bad tensor map: {why}"))?;
        let corner: Vec<i64> = corner.iter().map(|&at| (at as i32).into()).collect();
        if corner.len() != map.rank() {
            let (given, rank) = (corner.len(), map.rank());
            return Err(format!("makes a `.{given}d` copy with a {rank}-dimensional tensor map"));
        }
        if corner[0] * map.stride(0) as i64 % CHUNK_BYTES as i64 != 0 {
            return Err(format!("copies a box at {corner:?}, whose rows do not start on 16 bytes"));
        }
        if route == Route::Store && corner.iter().any(|&at| at < 0) {
            return Err(format!("stores a box at {corner:?}; only a load may start below 0"));
        }
        let tile = Self::Tensor { map: *map, corner };
        if tile.bytes() > MOST_BOX_BYTES {
            return Err(format!("copies a box of {} bytes, beyond shared memory", tile.bytes()));
        }
        Ok(tile)
    }

    fn map(&self) -> Option<&TensorMap> {
        match self {
            Self::Plain { .. } => None,
            Self::Tensor { map, .. } => Some(map),
        }
    }

    pub fn row_count(&self) -> u64 {
        self.map().map_or(1, |map| (1..map.rank()).map(|at| map.count(at)).product())
    }

    pub fn bytes(&self) -> u64 {
        match self {
            Self::Plain { bytes, .. } => (*bytes).into(),
            Self::Tensor { map, .. } => map.row_bytes() * self.row_count(),
        }
    }

    pub fn swizzle_bytes(&self) -> u32 {
        self.map().map_or(0, |map| map.swizzle_bytes() as u32)
    }

    /// The bytes that it needs of shared memory, and their alignment.
    pub fn room(&self) -> (usize, usize) {
        let align = self.map().map_or(CHUNK_BYTES, |_| BANK_ROW_BYTES as usize);
        (self.bytes().next_multiple_of(self.swizzle_bytes().max(1).into()) as usize, align)
    }

    pub fn reduced_as(&self) -> Type {
        self.map().map(TensorMap::element).filter(|&ty| ty != Type::Tf32).unwrap_or(Type::F32)
    }

    /// Its bytes, were all out of bounds.
    pub fn blank(&self) -> Vec<u8> {
        let fill = if self.map().is_some_and(TensorMap::fills_with_nan) { NAN_FILL } else { 0 };
        fill.to_le_bytes().repeat(self.bytes() as usize / 2)
    }

    /// Its bytes at `offset` of shared memory, with its swizzle undone.
    pub fn read(&self, shared: &[u8], offset: u32) -> Vec<u8> {
        let mut bytes = self.blank();
        for (at, chunk) in swizzled_chunks(offset, bytes.len(), self.swizzle_bytes()) {
            bytes[chunk.clone()].copy_from_slice(&shared[at as usize..][..chunk.len()]);
        }
        bytes
    }

    /// Takes a row from global memory. A map of tf32 rounds to that, to nearest even.
    pub fn load(&self, row: &mut [u8], global: &[u8]) {
        row.copy_from_slice(global);
        if self.map().is_some_and(|map| map.element() == Type::Tf32) {
            for element in row.as_chunks_mut().0 {
                let bits = u32::from_le_bytes(*element);
                if f32::from_bits(bits).is_finite() {
                    *element = ((bits + 0xfff + (bits >> 13 & 1)) & !0x1fff).to_le_bytes();
                }
            }
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = Row> {
        (0..self.row_count()).filter_map(|row| self.row(row)).filter(|row| !row.within.is_empty())
    }

    fn row(&self, number: u64) -> Option<Row> {
        let (map, corner) = match self {
            Self::Plain { address, bytes } => {
                return Some(Row { address: *address, within: 0..*bytes as usize });
            }
            Self::Tensor { map, corner } => (map, corner),
        };
        let mut address = map.address;
        let mut rest = number;
        for (at, first) in corner.iter().enumerate().skip(1) {
            let index = first + (rest % map.count(at)) as i64 * i64::from(map.steps[at]);
            let index = u64::try_from(index).ok().filter(|&index| index < map.shape[at])?;
            address = address.wrapping_add(index.wrapping_mul(map.stride(at)));
            rest /= map.count(at);
        }
        let first = corner[0].max(0);
        let size = map.stride(0) as i64;
        let end = (corner[0] + i64::from(map.tile[0])).min(map.shape[0] as i64);
        let in_box = |index: i64| {
            (number * map.row_bytes()) as usize + ((index - corner[0]) * size) as usize
        };
        (first < end).then(|| Row {
            address: address.wrapping_add_signed(first * size),
            within: in_box(first)..in_box(end),
        })
    }
}
