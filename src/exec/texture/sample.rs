//! Which texels a fetch reads, and what it makes of them. The formulas are those of the CUDA
//! Programming Guide's "Texture Fetching".

use half::f16;

use super::{AddressMode, Filter, Texture};
use crate::arith::Type;
use crate::exec::access::little_endian;
use crate::program::Lookup;

/// A filter's weights are multiples of one over this.
const WEIGHT_STEPS: i64 = 256;
/// Of `tld4`: counter-clockwise from the lower left, where y grows downwards.
const GATHER_ORDER: [[i64; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];

/// The bits of four values: of an `f32` each if the texture gives floats, or else of an integer.
pub type Channels = [u32; 4];

/// Where one lane fetches. Both are 0 along the axes that the texture lacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    /// The bits of an `s32` or an `f32`.
    pub coordinates: [u32; 3],
    /// In texels.
    pub offsets: [i32; 3],
}

/// A texture with its memory.
pub struct Image<'a> {
    pub texture: &'a Texture,
    pub bytes: &'a [u8],
    pub physical: u64,
    /// Gains the physical address of each texel that is read.
    pub read: &'a mut Vec<u64>,
}

impl Image<'_> {
    pub fn fetch(&mut self, lookup: Lookup, at: Position) -> Channels {
        let texture = self.texture;
        let modes = texture.sampler.modes();
        let along = |axis: usize| texture.in_texels(at, axis);
        match (lookup, texture.sampler.filter) {
            (Lookup::Index, _) => {
                let index = |axis: usize| {
                    i64::from(at.coordinates[axis] as i32) + i64::from(at.offsets[axis])
                };
                self.texel([0, 1, 2].map(index), [AddressMode::Border; 3])
            }
            (Lookup::Sample, Filter::Point) => {
                let index = |axis: usize| along(axis).floor() as i64 + i64::from(at.offsets[axis]);
                self.texel([0, 1, 2].map(index), modes)
            }
            (Lookup::Sample, Filter::Linear) => self.blend(at),
            (Lookup::Gather(channel), _) => {
                let [(x, _), (y, _)] = [0, 1].map(|axis| texture.straddled(at, axis));
                GATHER_ORDER
                    .map(|[i, j]| self.texel([x + i, y + j, 0], modes)[usize::from(channel)])
            }
        }
    }

    fn blend(&mut self, at: Position) -> Channels {
        let Texture { dimensions, sampler, .. } = *self.texture;
        let straddled = [0, 1, 2].map(|axis| self.texture.straddled(at, axis));
        let mut sums = [-0.0; 4];
        for corner in 0..1 << dimensions {
            let mut index = [0; 3];
            let mut weight = 1.0;
            for (axis, &(first, share)) in straddled[..dimensions].iter().enumerate() {
                let is_second = corner >> axis & 1 == 1;
                index[axis] = first + i64::from(is_second);
                weight *= if is_second { share } else { 1.0 - share };
            }
            let texel = self.texel(index, sampler.modes());
            // An infinite neighbour must not spoil a fetch from a texel's very centre.
            if weight != 0.0 {
                for (sum, bits) in sums.iter_mut().zip(texel) {
                    *sum += weight * f64::from(f32::from_bits(bits));
                }
            }
        }
        // Hosts differ in the NaN that they compute.
        sums.map(|sum| if sum.is_nan() { u32::MAX >> 1 } else { (sum as f32).to_bits() })
    }

    fn texel(&mut self, index: [i64; 3], modes: [AddressMode; 3]) -> Channels {
        let texture = self.texture;
        let mut channels = [0; 4];
        let Some(start) = texture.offset(index, modes) else { return channels };
        self.read.push(self.physical + start);
        let elements = self.bytes[start as usize..][..texture.texel_bytes() as usize]
            .chunks(texture.element.bytes() as usize);
        for (channel, element) in channels.iter_mut().zip(elements) {
            *channel = texture.widen(little_endian(element));
        }
        channels
    }
}

impl Texture {
    /// A float coordinate, on the scale where texel `i` covers `i` to `i + 1`.
    fn in_texels(&self, at: Position, axis: usize) -> f64 {
        /// Beyond any texture, and far from overflowing an index.
        const FAR: f64 = (1u64 << 40) as f64;
        let mut coordinate = f64::from(f32::from_bits(at.coordinates[axis]));
        if matches!(self.sampler.modes()[axis], AddressMode::Wrap | AddressMode::Mirror) {
            coordinate %= 2.0;
        }
        if self.sampler.is_normalized {
            coordinate *= f64::from(self.shape[axis]);
        }
        if coordinate.is_nan() { 0.0 } else { coordinate.clamp(-FAR, FAR) }
    }

    /// The first of the two texels whose centres lie around a coordinate, and the second's weight.
    fn straddled(&self, at: Position, axis: usize) -> (i64, f64) {
        let steps = (self.in_texels(at, axis) - 0.5) * WEIGHT_STEPS as f64;
        let steps = (steps + 0.5).floor() as i64;
        let first = steps.div_euclid(WEIGHT_STEPS) + i64::from(at.offsets[axis]);
        (first, steps.rem_euclid(WEIGHT_STEPS) as f64 / WEIGHT_STEPS as f64)
    }

    /// The place in memory of the texel that `index` stands for; `None` for the border.
    fn offset(&self, index: [i64; 3], modes: [AddressMode; 3]) -> Option<u64> {
        let strides =
            [self.texel_bytes(), self.pitch, self.pitch.saturating_mul(self.shape[1].into())];
        (0..self.dimensions).try_fold(0, |offset, axis| {
            let index = index[axis];
            let size = i64::from(self.shape[axis]);
            let inside = match modes[axis] {
                _ if (0..size).contains(&index) => index,
                AddressMode::Clamp => index.clamp(0, size - 1),
                AddressMode::Wrap => index.rem_euclid(size),
                AddressMode::Mirror => {
                    let folded = index.rem_euclid(2 * size);
                    folded.min(2 * size - 1 - folded)
                }
                AddressMode::Border => return None,
            };
            Some(offset + inside as u64 * strides[axis])
        })
    }

    /// An element as a fetch gives it.
    fn widen(&self, bits: u64) -> u32 {
        let element = self.element;
        match element {
            Type::F16 => f16::from_bits(bits as u16).to_f32().to_bits(),
            _ if self.sampler.reads_fractions => {
                let largest = (1 << (element.bits() - u32::from(element.is_signed()))) - 1;
                (element.extend(bits) as i32 as f32 / largest as f32).max(-1.0).to_bits()
            }
            _ => element.extend(bits) as u32,
        }
    }
}
