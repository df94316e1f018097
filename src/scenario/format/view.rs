//! `[tensor_maps.NAME]` and `[textures.NAME]`: views of a buffer that a kernel is passed.

use indexmap::IndexSet;

use super::definition::check_name;
use super::keys::{
    ADDRESS_MODES, FILLS, FILTERS, READ_MODES, Section, TENSOR_MAP, TEXTURE, VIEWED_TYPES,
};
use super::node::{Formula, Node, Text};
use super::step::find_buffer;
use crate::arith::Type;
use crate::diagnostic::Diagnostic;
use crate::exec::texture::{AddressMode, Filter, Sampler};

/// What tensor maps and textures have in common.
#[derive(Debug)]
pub struct View {
    pub name: Text,
    /// By its index in the workload.
    pub buffer: usize,
    /// `None` for the buffer's own type.
    pub element: Option<Type>,
    pub shape: Vec<Formula>,
}

#[derive(Debug)]
pub struct MapView {
    pub view: View,
    pub tile: Vec<Formula>,
    pub strides: Option<Vec<Formula>>,
    pub element_strides: Option<Vec<Formula>>,
    pub swizzle: Option<Formula>,
    pub fills_with_nan: bool,
    /// The buffer that holds it, by its index in the workload.
    pub stored_in: Option<usize>,
}

#[derive(Debug)]
pub struct TextureView {
    pub view: View,
    pub offset: Option<Formula>,
    pub pitch: Option<Formula>,
    pub channels: Option<Formula>,
    pub handle: Option<Formula>,
    pub sampler: Sampler,
}

/// The names of a workload's buffers.
type Buffers = IndexSet<String>;

impl View {
    fn read(
        name: &Text,
        node: &Node,
        section: &Section,
        buffers: &Buffers,
    ) -> Result<Self, Diagnostic> {
        use Type::*;
        const TYPES: [Type; VIEWED_TYPES.len()] =
            [U8, S8, U16, S16, U32, S32, U64, S64, F16, Bf16, Tf32, F32, F64];
        check_name(name)?;
        node.check_keys(section)?;
        Ok(Self {
            name: name.clone(),
            buffer: find_buffer(buffers, &node.required("buffer", section)?.text()?)?,
            element: node.optional("type", |own| Ok(TYPES[own.choice(VIEWED_TYPES)?]))?,
            shape: node.required("shape", section)?.formulas()?,
        })
    }
}

impl MapView {
    pub fn read(name: &Text, node: &Node, buffers: &Buffers) -> Result<Self, Diagnostic> {
        Ok(Self {
            view: View::read(name, node, &TENSOR_MAP, buffers)?,
            tile: node.required("box", &TENSOR_MAP)?.formulas()?,
            strides: node.optional("strides", Node::formulas)?,
            element_strides: node.optional("element_strides", Node::formulas)?,
            swizzle: node.optional("swizzle", Node::formula)?,
            fills_with_nan: [false, true][choice(node, "fill", FILLS)?],
            stored_in: node.optional("stored_in", |own| find_buffer(buffers, &own.text()?))?,
        })
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let strides = self.strides.iter().chain(&self.element_strides).flatten();
        self.view.shape.iter().chain(&self.tile).chain(strides).chain(&self.swizzle)
    }
}

impl TextureView {
    pub fn read(name: &Text, node: &Node, buffers: &Buffers) -> Result<Self, Diagnostic> {
        Ok(Self {
            view: View::read(name, node, &TEXTURE, buffers)?,
            offset: node.optional("offset", Node::formula)?,
            pitch: node.optional("pitch", Node::formula)?,
            handle: node.optional("handle", Node::formula)?,
            channels: node.optional("channels", Node::formula)?,
            sampler: Sampler {
                filter: [Filter::Point, Filter::Linear][choice(node, "filter", FILTERS)?],
                address: node
                    .optional("address", address_modes)?
                    .unwrap_or([AddressMode::Clamp; 3]),
                is_normalized: node.is_on("normalized")?,
                reads_fractions: [false, true][choice(node, "read", READ_MODES)?],
            },
        })
    }

    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let single = [&self.offset, &self.pitch, &self.channels, &self.handle];
        self.view.shape.iter().chain(single.into_iter().flatten())
    }
}

/// The last mode of a list serves the axes after it too.
fn address_modes(node: &Node) -> Result<[AddressMode; 3], Diagnostic> {
    use AddressMode::*;
    if !(1..=3).contains(&node.items().len()) {
        return Err(node.place.error("expected one mode, [x, y] or [x, y, z]"));
    }
    let mut modes = [Clamp; 3];
    for (axis, mode) in node.items().iter().enumerate() {
        modes[axis..].fill([Clamp, Wrap, Mirror, Border][mode.choice(ADDRESS_MODES)?]);
    }
    Ok(modes)
}

/// The first of `choices` is the default.
fn choice(table: &Node, key: &str, choices: &[&str]) -> Result<usize, Diagnostic> {
    Ok(table.optional(key, |own| own.choice(choices))?.unwrap_or(0))
}
