//! Texture objects, and what a fetch from one gives.

mod object;
mod sample;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

use half::f16;
use indexmap::IndexSet;
pub use object::{AddressMode, Filter, MOST_TEXELS, Sampler, Texture};
use sample::{Channels, Image, Position};

use super::access::little_endian;
use super::code::Operation;
use super::{Context, DeviceView, LaneMask, Outcome, WarpState, lanes_of};
use crate::arith::Type;
use crate::program::{Fetch, Lookup, TextureOp};

/// In texels (PTX manual).
const OFFSETS: RangeInclusive<i32> = -8..=7;

/// The texture objects of a device.
#[derive(Default)]
pub struct Textures {
    /// A handle counts from 1, as CUDA's do.
    objects: IndexSet<Texture>,
}

/// What the lanes of one instruction read.
#[derive(Debug, Default)]
pub struct Footprint {
    pub lanes: LaneMask,
    /// The physical address of each texel.
    pub texels: Vec<u64>,
    /// Those of the widest texel.
    pub texel_bytes: u32,
    /// Whether a lane blends eight texels.
    pub is_trilinear: bool,
}

impl Textures {
    pub fn handle_of(&mut self, texture: Texture) -> u64 {
        self.objects.insert_full(texture).0 as u64 + 1
    }
}

impl DeviceView<'_> {
    /// `operand` is a handle, or the address of a texture reference, which holds one.
    /// Also says whether it is a reference.
    fn texture(&mut self, operand: u64) -> Result<(Texture, bool), String> {
        let reference = self.committed(operand, 8).map(|(bytes, _)| little_endian(bytes));
        let index = usize::try_from(reference.unwrap_or(operand).wrapping_sub(1)).ok();
        let texture = index.and_then(|index| self.textures.objects.get_index(index));
        texture.map(|&texture| (texture, reference.is_some())).ok_or_else(|| {
            let remedy = "pass a name from [textures], or a program's texture object";
            match reference {
                Some(_) => {
                    format!(
                        "looks for a texture at {}; none is bound there",
                        self.describe(operand)
                    )
                }
                None => {
                    format!("uses {operand:#x} as a texture, but none has that handle; {remedy}")
                }
            }
        })
    }
}

impl WarpState<'_> {
    pub(super) fn read_texture(
        &mut self,
        operation: &Operation,
        op: TextureOp,
        lanes: LaneMask,
        cx: &mut Context<'_>,
    ) -> Outcome {
        let mut texels = std::mem::take(&mut cx.touched.footprint.texels);
        texels.clear();
        let mut footprint = Footprint { lanes, texels, ..Footprint::default() };
        for lane in lanes_of(lanes) {
            self.read_for_lane(operation, op, lane, &mut cx.device, &mut footprint)
                .map_err(|what| self.fault(cx, lane, &what))?;
        }
        cx.touched.footprint = footprint;
        Ok(())
    }

    fn read_for_lane(
        &mut self,
        operation: &Operation,
        op: TextureOp,
        lane: usize,
        device: &mut DeviceView<'_>,
        footprint: &mut Footprint,
    ) -> Result<(), String> {
        let source = |at: usize| self.registers.get(operation.inputs[at], lane);
        let (mut texture, is_reference) = device.texture(source(0))?;
        let mut fetch = match op {
            TextureOp::Fetch(fetch) => fetch,
            TextureOp::Query(query) => {
                self.registers.set(operation.results[0], lane, texture.answer(query).into());
                return Ok(());
            }
        };
        // CUDA 11's headers fetch a reference's fractions as integers, and take the bits for floats.
        if is_reference && texture.sampler.reads_fractions && !fetch.ty.is_float() {
            fetch.ty = Type::F32;
        }
        let mut at = Position::default();
        let dimensions = usize::from(fetch.dimensions);
        for axis in 0..dimensions {
            at.coordinates[axis] = source(1 + axis) as u32;
            at.offsets[axis] = source(1 + dimensions + axis) as i32;
        }
        // Programs make an array of one row, and read it as a line.
        if texture.shape[dimensions..].iter().all(|&size| size == 1) {
            texture.dimensions = texture.dimensions.min(dimensions);
        }
        check(fetch, &texture, at)?;
        footprint.texel_bytes = footprint.texel_bytes.max(texture.texel_bytes() as u32);
        footprint.is_trilinear |= (fetch.lookup, texture.sampler.filter, dimensions)
            == (Lookup::Sample, Filter::Linear, 3);
        let (bytes, physical) = (device.committed(texture.address, texture.bytes()))
            .ok_or("fetches from a texture whose memory has been freed")?;
        let mut image = Image { texture: &texture, bytes, physical, read: &mut footprint.texels };
        let values = packed(image.fetch(fetch.lookup, at), fetch.ty);
        let is_resident = &[1];
        let values = values[..fetch.registers().into()].iter().chain(is_resident);
        for (&place, &value) in operation.results.iter().zip(values) {
            self.registers.set(place, lane, value.into());
        }
        Ok(())
    }
}

/// Refuses what hardware would answer with garbage.
fn check(fetch: Fetch, texture: &Texture, at: Position) -> Result<(), String> {
    let (asked, dimensions) = (fetch.dimensions, texture.dimensions);
    if usize::from(asked) != dimensions {
        return Err(format!(
            "makes a {asked}D fetch from a {dimensions}D texture; give its `shape` as many dimensions"
        ));
    }
    if fetch.ty.is_float() != texture.gives_floats() {
        let kind = if texture.gives_floats() { "floats" } else { "integers" };
        let ty = fetch.ty.ptx_name();
        return Err(format!(
            "fetches `.{ty}` from a texture that gives {kind}; change its `type` or `read`"
        ));
    }
    match at.offsets.iter().find(|offset| !OFFSETS.contains(offset)) {
        Some(offset) => Err(format!("offsets a fetch by {offset} texels; the range is -8 to 7")),
        None => Ok(()),
    }
}

/// The values as registers of type `ty` hold them.
fn packed(values: Channels, ty: Type) -> Channels {
    let halves = || values.map(|bits| u32::from(f16::from_f32(f32::from_bits(bits)).to_bits()));
    match ty {
        Type::F16 => halves(),
        Type::F16x2 => {
            let [r, g, b, a] = halves();
            [g << 16 | r, a << 16 | b, 0, 0]
        }
        _ => values,
    }
}
