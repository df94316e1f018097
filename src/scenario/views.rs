//! The tensor maps and textures of a point.

use super::format::{Formula, MapView, TextureView, View, count, optional_count};
use super::point::Point;
use crate::arith::Type;
use crate::data::Element;
use crate::diagnostic::Diagnostic;
use crate::exec::Tiling;
use crate::exec::texture::Texture;
use crate::expr::Scope;

const MAP_BYTES: u64 = Tiling::MAP_BYTES as u64;

/// Makes views of the buffers that `scope` names now.
pub struct Views<'a> {
    pub point: &'a Point<'a>,
    pub scope: &'a dyn Scope,
}

/// The memory under a view.
struct Viewed {
    address: u64,
    bytes: u64,
    element: Type,
}

impl Views<'_> {
    pub fn tensor_map(&self, map: &MapView) -> Result<Vec<u8>, Diagnostic> {
        let Viewed { address, bytes, element } = self.viewed(&map.view)?;
        if let Some(holder) = map.stored_in
            && let room @ ..MAP_BYTES = self.bytes_of(holder)?
        {
            let limit = format!("it has {MAP_BYTES} bytes, but is stored in a buffer of {room}");
            return Err(refusal("tensor map", &map.view, &limit).help("make that buffer longer"));
        }
        let optional =
            |list: &Option<Vec<Formula>>| list.as_ref().map(|own| self.counts(own)).transpose();
        let tiling = Tiling {
            element,
            shape: self.counts(&map.view.shape)?,
            strides: optional(&map.strides)?,
            tile: self.counts(&map.tile)?,
            steps: optional(&map.element_strides)?,
            swizzle_bytes: optional_count(&map.swizzle, self.scope)?.unwrap_or(0),
            fills_with_nan: map.fills_with_nan,
        };
        tiling.encode(address, bytes).map(Vec::from).map_err(|limit| {
            refusal("tensor map", &map.view, &limit).help(
                "`shape` and `box` count elements, innermost first; `strides` counts bytes, from \
                 the second dimension on",
            )
        })
    }

    pub fn texture(&self, texture: &TextureView) -> Result<Texture, Diagnostic> {
        let Viewed { address, bytes, element } = self.viewed(&texture.view)?;
        let shape = self.counts(&texture.view.shape)?;
        let channels = optional_count(&texture.channels, self.scope)?.unwrap_or(1);
        let offset = optional_count(&texture.offset, self.scope)?.unwrap_or(0);
        let pitch = optional_count(&texture.pitch, self.scope)?;
        let Some(rest) = bytes.checked_sub(offset) else {
            let limit = format!("its offset is {offset}, but its buffer has {bytes} bytes");
            return Err(refusal("texture", &texture.view, &limit).help("lower `offset`"));
        };
        Texture::new((address + offset, rest), element, channels, &shape, pitch, texture.sampler)
            .map_err(|limit| {
                refusal("texture", &texture.view, &limit).help(
                "`shape` counts texels, innermost first, and a texel has `channels` elements of \
                 the buffer's type, or of `type`",
            )
            })
    }

    /// Refuses a first `handle` other than the one that `texture` asks for.
    pub fn check_handle(&self, texture: &TextureView, handle: u64) -> Result<(), Diagnostic> {
        let Some(wanted) = &texture.handle else { return Ok(()) };
        if wanted.count(self.scope)? == handle {
            return Ok(());
        }
        let error =
            wanted.place.error(format!("`{}` gets handle {handle}", texture.view.name.text));
        Err(error.help("handles count from 1 in the order written, and equal textures share one"))
    }

    fn counts(&self, formulas: &[Formula]) -> Result<Vec<u64>, Diagnostic> {
        formulas.iter().map(|formula| formula.count(self.scope)).collect()
    }

    fn bytes_of(&self, buffer: usize) -> Result<u64, Diagnostic> {
        let buffer = &self.point.workload.buffers[buffer];
        let each = self.point.element(buffer)?.bytes() as u64;
        Ok(self.scope.length(&buffer.name.text)?.saturating_mul(each))
    }

    fn viewed(&self, view: &View) -> Result<Viewed, Diagnostic> {
        let buffer = &self.point.workload.buffers[view.buffer];
        let name = &buffer.name.text;
        let own = self.point.element(buffer)?;
        Ok(Viewed {
            address: count(&self.scope.value(name)?)?,
            bytes: self.bytes_of(view.buffer)?,
            element: view.element.unwrap_or(ptx_type(own)),
        })
    }
}

fn refusal(noun: &str, view: &View, limit: &str) -> Diagnostic {
    view.name.place.error(format!("{noun} `{}`: {limit}", view.name.text))
}

fn ptx_type(element: Element) -> Type {
    match element {
        Element::U8 => Type::U8,
        Element::I8 => Type::S8,
        Element::U16 => Type::U16,
        Element::I16 => Type::S16,
        Element::U32 => Type::U32,
        Element::I32 => Type::S32,
        Element::U64 => Type::U64,
        Element::I64 => Type::S64,
        Element::F16 => Type::F16,
        Element::Bf16 => Type::Bf16,
        Element::F32 => Type::F32,
        Element::F64 => Type::F64,
    }
}
