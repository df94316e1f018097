//! A texture object, and the limits that CUDA puts on one.

use crate::arith::Type;
use crate::program::TextureQuery;

/// The most texels along each axis, in one to three dimensions (CUDA Programming Guide).
pub const MOST_TEXELS: [&[u64]; 3] = [&[1 << 28], &[131_072, 65_536], &[16_384; 3]];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Point,
    Linear,
}

/// What lies beyond a texture's edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressMode {
    Clamp,
    Wrap,
    Mirror,
    Border,
}

/// How a texture is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    pub filter: Filter,
    /// Along each axis.
    pub address: [AddressMode; 3],
    /// Whether coordinates go from 0 to 1.
    pub is_normalized: bool,
    /// Whether an integer is read as a float, its share of the largest of its type.
    pub reads_fractions: bool,
}

impl Sampler {
    /// The modes in force: CUDA clamps where it cannot wrap or mirror.
    pub fn modes(&self) -> [AddressMode; 3] {
        self.address.map(|mode| match mode {
            AddressMode::Wrap | AddressMode::Mirror if !self.is_normalized => AddressMode::Clamp,
            mode => mode,
        })
    }
}

/// Texels that lie row by row in one buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Texture {
    pub address: u64,
    pub element: Type,
    pub channels: usize,
    pub dimensions: usize,
    /// 1 along the axes that it lacks.
    pub shape: [u32; 3],
    /// The bytes from one row to the next.
    pub pitch: u64,
    pub sampler: Sampler,
}

impl Texture {
    /// A texture in the `bytes` at `address`, or the limit that it breaks. Rows are dense unless
    /// they have a `pitch`.
    pub fn new(
        (address, bytes): (u64, u64),
        element: Type,
        channels: u64,
        shape: &[u64],
        pitch: Option<u64>,
        sampler: Sampler,
    ) -> Result<Self, String> {
        let dimensions = shape.len();
        let limits = MOST_TEXELS.get(dimensions.wrapping_sub(1)).ok_or_else(|| {
            format!("the number of dimensions is {dimensions}; it must be from 1 to 3")
        })?;
        for (at, (size, most)) in shape.iter().zip(*limits).enumerate() {
            if !(1..=*most).contains(size) {
                return Err(format!(
                    "in dimension {at}, the shape is {size}; it must be from 1 to {most}"
                ));
            }
        }
        if ![1, 2, 4].contains(&channels) {
            return Err(format!("it has {channels} channels; it must have 1, 2 or 4"));
        }
        check_element(element, sampler)?;
        let row = shape[0] * channels * u64::from(element.bytes());
        let pitch = pitch.unwrap_or(row);
        if pitch < row {
            return Err(format!("its pitch of {pitch} bytes is less than a row's {row}"));
        }
        let shape = std::array::from_fn(|at| shape.get(at).map_or(1, |&size| size as u32));
        let channels = channels as usize;
        let texture = Self { address, element, channels, dimensions, shape, pitch, sampler };
        match texture.bytes() {
            needed if needed > bytes => {
                Err(format!("its texels take {needed} bytes, but its buffer has {bytes}"))
            }
            _ => Ok(texture),
        }
    }

    pub(super) fn texel_bytes(&self) -> u64 {
        self.channels as u64 * u64::from(self.element.bytes())
    }

    pub(super) fn bytes(&self) -> u64 {
        let [width, height, depth] = self.shape.map(u64::from);
        (height * depth - 1).saturating_mul(self.pitch).saturating_add(width * self.texel_bytes())
    }

    pub(super) fn gives_floats(&self) -> bool {
        self.element.is_float() || self.sampler.reads_fractions
    }

    /// The numbers of modes are the PTX manual's, and those of types are `CUarray_format`'s.
    pub(super) fn answer(&self, query: TextureQuery) -> u32 {
        match query {
            TextureQuery::Size(axis) => self.shape[usize::from(axis)],
            TextureQuery::ChannelType => match self.element {
                Type::F16 => 0x10,
                Type::F32 => 0x20,
                whole => whole.bytes().ilog2() + if whole.is_signed() { 8 } else { 1 },
            },
            TextureQuery::ChannelOrder => self.channels as u32,
            TextureQuery::IsNormalized => self.sampler.is_normalized.into(),
            TextureQuery::Filter => (self.sampler.filter == Filter::Linear).into(),
            TextureQuery::AddressMode => match self.sampler.modes()[0] {
                AddressMode::Wrap => 0,
                AddressMode::Mirror => 1,
                AddressMode::Clamp => 3,
                AddressMode::Border => 4,
            },
            TextureQuery::Absent => 0,
        }
    }
}

fn check_element(element: Type, sampler: Sampler) -> Result<(), String> {
    use Type::*;
    let broken = match element {
        F16 | F32 | U32 | S32 if sampler.reads_fractions => {
            "only integers of 8 or 16 bits can be read as `normalized_float`"
        }
        U8 | S8 | U16 | S16 | U32 | S32
            if sampler.filter == Filter::Linear && !sampler.reads_fractions =>
        {
            "a `linear` filter needs floats, or integers that are read as `normalized_float`"
        }
        U8 | S8 | U16 | S16 | U32 | S32 | F16 | F32 => return Ok(()),
        _ => "they must be f16, f32 or integers of up to 32 bits",
    };
    Err(format!("its elements are {}; {broken}", element.ptx_name()))
}
