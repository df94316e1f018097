//! Tensor maps: their 128 bytes, and the limits that `cuTensorMapEncodeTiled` puts on them.

use bytemuck::{Pod, Zeroable};

use crate::arith::Type;
use crate::program::MapField;

pub const MAP_BYTES: usize = 128;
const MOST_DIMENSIONS: usize = 5;

/// By the numbers that `tensormap.replace` gives them. The second of each 32-bit float flushes.
#[rustfmt::skip]
const ELEMENTS: [Type; 13] = {
    use Type::*;
    [U8, U16, U32, S32, U64, S64, F16, F32, F32, F64, Bf16, Tf32, Tf32]
};
/// The same, for the bytes within which 16-byte chunks change places.
const SWIZZLES: [u64; 4] = [0, 32, 64, 128];

/// A tensor, and the box that a copy takes of it. Lists have the innermost dimension first.
#[derive(Clone, Debug)]
pub struct Tiling {
    pub element: Type,
    pub shape: Vec<u64>,
    /// In bytes, from the second dimension on; `None` for a dense tensor.
    pub strides: Option<Vec<u64>>,
    pub tile: Vec<u64>,
    /// A copy takes one element in this many; `None` for all.
    pub steps: Option<Vec<u64>>,
    pub swizzle_bytes: u64,
    pub fills_with_nan: bool,
}

impl Tiling {
    pub const MAP_BYTES: usize = MAP_BYTES;
    /// Of `CUtensorMap`.
    pub const MAP_ALIGN: usize = 64;

    /// The element and the swizzle's bytes that `cuTensorMapEncodeTiled` has these numbers for.
    pub fn numbered(element: u32, swizzle: u32) -> Option<(Type, u64)> {
        // Its order is that of `ELEMENTS`, but for the f32 that flushes.
        let element = [0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12].get(element as usize)?;
        Some((ELEMENTS[*element], *SWIZZLES.get(swizzle as usize)?))
    }

    /// The map of such a tensor in the `bytes` at `address`, or the limit that it breaks.
    pub fn encode(&self, address: u64, bytes: u64) -> Result<[u8; MAP_BYTES], String> {
        let rank = self.shape.len();
        within("the number of dimensions", rank as u64, MOST_DIMENSIONS as u64)?;
        let size = u64::from(self.element.bytes());
        let dense = self.shape[..rank - 1].iter().scan(size, |stride, &count| {
            *stride = stride.saturating_mul(count);
            Some(*stride)
        });
        let strides = self.strides.clone().unwrap_or_else(|| dense.collect());
        let steps = self.steps.clone().unwrap_or(vec![1; rank]);
        for (name, list, wanted) in [
            ("strides", &strides, rank - 1),
            ("box", &self.tile, rank),
            ("element_strides", &steps, rank),
        ] {
            if list.len() != wanted {
                let given = list.len();
                return Err(format!(
                    "the length of `{name}` is {given}, where its shape needs {wanted}"
                ));
            }
        }
        let swizzle = SWIZZLES.iter().position(|&bytes| bytes == self.swizzle_bytes);
        let swizzle = swizzle.ok_or_else(|| {
            format!("the swizzle is {}; it must be 0, 32, 64 or 128", self.swizzle_bytes)
        })?;
        let of_size = |ty: &Type| ty.bytes() == self.element.bytes();
        let element = (ELEMENTS.iter().position(|&ty| ty == self.element))
            .or(ELEMENTS.iter().position(of_size))
            .ok_or("no tensor has elements of this type")?;

        let mut map = TensorMap { address, ..TensorMap::zeroed() };
        map.replace(MapField::Rank, rank as u64 - 1);
        map.replace(MapField::Element, element as u64);
        map.replace(MapField::Swizzle, swizzle as u64);
        map.replace(MapField::Fill, self.fills_with_nan.into());
        map.shape[..rank].copy_from_slice(&self.shape);
        map.strides[..rank - 1].copy_from_slice(&strides);
        for (dimension, (&tile, &step)) in (0..).zip(self.tile.iter().zip(&steps)) {
            map.replace(MapField::Tile(dimension), tile);
            map.replace(MapField::Step(dimension), step);
        }
        map.check()?;
        let spans = (0..rank).map(|at| u128::from(map.shape[at] - 1) * u128::from(map.stride(at)));
        let needed = spans.sum::<u128>() + u128::from(size);
        if needed > bytes.into() {
            return Err(format!("the tensor spans {needed} bytes, but its buffer has {bytes}"));
        }
        Ok(bytemuck::cast(map))
    }
}

/// The layout is our own, as a map is opaque to kernels. One that they build starts as zeros.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct TensorMap {
    pub address: u64,
    pub shape: [u64; MOST_DIMENSIONS],
    strides: [u64; MOST_DIMENSIONS - 1],
    pub tile: [u32; MOST_DIMENSIONS],
    pub steps: [u32; MOST_DIMENSIONS],
    last_dimension: u8,
    element: u8,
    interleave: u8,
    swizzle: u8,
    atomicity: u8,
    fill: u8,
    unused: [u8; 2],
}

fn within(what: &str, value: u64, most: u64) -> Result<(), String> {
    if (1..=most).contains(&value) {
        return Ok(());
    }
    Err(format!("{what} is {value}; it must be from 1 to {most}"))
}

impl TensorMap {
    /// A value that is too large for its field stays too large, for [`Self::check`] to refuse.
    pub fn replace(&mut self, field: MapField, value: u64) {
        let word = u32::try_from(value).unwrap_or(u32::MAX);
        let byte = u8::try_from(value).unwrap_or(u8::MAX);
        match field {
            MapField::Address => self.address = value,
            MapField::Shape(dimension) => self.shape[usize::from(dimension)] = value,
            MapField::Stride(dimension) => self.strides[usize::from(dimension)] = value,
            MapField::Tile(dimension) => self.tile[usize::from(dimension)] = word,
            MapField::Step(dimension) => self.steps[usize::from(dimension)] = word,
            MapField::Rank => self.last_dimension = byte,
            MapField::Element => self.element = byte,
            MapField::Interleave => self.interleave = byte,
            MapField::Swizzle => self.swizzle = byte,
            MapField::Atomicity => self.atomicity = byte,
            MapField::Fill => self.fill = byte,
        }
    }

    /// Says which limit it breaks. The methods that follow need a map that breaks none.
    pub fn check(&self) -> Result<(), String> {
        let rule =
            |holds: bool, broken: &dyn Fn() -> String| holds.then_some(()).ok_or_else(broken);
        within("the number of dimensions", self.rank() as u64, MOST_DIMENSIONS as u64)?;
        rule(usize::from(self.element) < ELEMENTS.len(), &|| {
            format!("elements of type {} are not modelled, only types 0 to 12", self.element)
        })?;
        rule(self.interleave == 0, &|| "interleaved layouts are not modelled".into())?;
        rule(usize::from(self.swizzle) < SWIZZLES.len() && self.atomicity == 0, &|| {
            "only swizzles of 16-byte chunks within 32, 64 or 128 bytes are modelled".into()
        })?;
        rule(self.address.is_multiple_of(16), &|| {
            format!("the address {:#x} is not a multiple of 16", self.address)
        })?;
        for at in 0..self.rank() {
            let of = |what, value, most| {
                within(what, value, most).map_err(|why| format!("in dimension {at}, {why}"))
            };
            of("the shape", self.shape[at], 1 << 32)?;
            of("the box", self.tile[at].into(), 256)?;
            of("the element stride", self.steps[at].into(), 8)?;
            let stride = self.stride(at);
            rule(at == 0 || stride.is_multiple_of(16) && stride < 1 << 40, &|| {
                format!(
                    "in dimension {at}, the stride is {stride} bytes; it must be a multiple of 16, \
                     below 2^40"
                )
            })?;
        }
        let row = self.row_bytes();
        let swizzle = self.swizzle_bytes();
        rule(row.is_multiple_of(16), &|| {
            format!("a row of the box has {row} bytes; it must have a multiple of 16")
        })?;
        rule(swizzle == 0 || row <= swizzle, &|| {
            format!("a row of the box has {row} bytes; it must fit in the swizzle's {swizzle}")
        })?;
        rule(!self.fills_with_nan() || self.element().is_float(), &|| {
            "only a tensor of floats can be filled with NaN".into()
        })
    }

    pub fn rank(&self) -> usize {
        usize::from(self.last_dimension) + 1
    }

    pub fn element(&self) -> Type {
        ELEMENTS[usize::from(self.element)]
    }

    /// In bytes.
    pub fn stride(&self, dimension: usize) -> u64 {
        dimension.checked_sub(1).map_or(self.element().bytes().into(), |outer| self.strides[outer])
    }

    /// How many elements a box takes along an outer dimension.
    pub fn count(&self, dimension: usize) -> u64 {
        self.tile[dimension].div_ceil(self.steps[dimension]).into()
    }

    pub fn row_bytes(&self) -> u64 {
        u64::from(self.tile[0]) * self.stride(0)
    }

    pub fn swizzle_bytes(&self) -> u64 {
        SWIZZLES[usize::from(self.swizzle)]
    }

    pub fn fills_with_nan(&self) -> bool {
        self.fill != 0
    }
}
