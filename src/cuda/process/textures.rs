//! Arrays, and the textures that are made over them or over plain memory.

use std::collections::{BTreeMap, HashMap};

use bytemuck::{Pod, Zeroable};

use super::{Allocation, End, Process, Symbol};
use crate::arith::Type;
use crate::cuda::capture::Event;
use crate::cuda::error::{Answer, Error};
use crate::exec::texture::{AddressMode, Filter, Sampler, Texture};

#[derive(Default)]
pub struct Textures {
    pub arrays: HashMap<u64, Array>,
    /// By the address of their twin in the host's memory.
    pub references: BTreeMap<u64, Reference>,
}

/// `cudaChannelFormatDesc`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Format {
    bits: [u32; 4],
    kind: u32,
}

/// Its texels lie row by row.
#[derive(Clone, Copy)]
pub struct Array {
    pub allocation: Allocation,
    pub format: Format,
    /// In texels; 0 along an axis that it lacks.
    pub shape: [u64; 3],
    pub flags: u32,
}

/// What a texture is made over.
#[derive(Clone)]
pub struct Texels {
    pub address: u64,
    pub format: Format,
    pub shape: Vec<u64>,
    pub pitch: Option<u64>,
    /// Linear memory is read by index alone.
    pub is_linear: bool,
}

/// How a texture is read, in CUDA's numbers.
#[derive(Clone, Copy)]
pub struct Reading {
    pub address_modes: [u32; 3],
    pub filter: u32,
    pub is_normalized: bool,
    pub reads_fractions: bool,
}

/// A texture reference of CUDA 11.
pub struct Reference {
    pub symbol: Symbol,
    pub reads_fractions: bool,
    pub bound: Option<Texels>,
}

impl Textures {
    pub(super) fn clear(&mut self) {
        self.arrays.clear();
        self.references.values_mut().for_each(|reference| reference.bound = None);
    }
}

impl Format {
    /// The type of a channel, and how many there are.
    fn channels(self) -> Answer<(Type, u64)> {
        use Type::*;
        let count = self.bits.iter().take_while(|&&bits| bits == self.bits[0]).count();
        let element = match (self.kind, self.bits[0]) {
            _ if count == 3 || self.bits[count..].iter().any(|&bits| bits != 0) => None,
            (0, bits @ (8 | 16 | 32)) => Some([S8, S16, S32][bits as usize / 16]),
            (1, bits @ (8 | 16 | 32)) => Some([U8, U16, U32][bits as usize / 16]),
            (2, 16) => Some(F16),
            (2, 32) => Some(F32),
            _ => None,
        };
        Ok((element.ok_or(Error::InvalidChannels)?, count as u64))
    }

    pub fn texel_bytes(self) -> Answer<u64> {
        let (element, count) = self.channels()?;
        Ok(u64::from(element.bytes()) * count)
    }
}

impl Array {
    /// Its start, as the end of a copy.
    pub fn end(&self) -> Answer<End> {
        Ok(End {
            address: self.allocation.address,
            pitch: self.shape[0] * self.format.texel_bytes()?,
            slice_rows: self.shape[1].max(1),
            is_said_on_device: true,
        })
    }

    pub fn texels(&self) -> Texels {
        let shape = self.shape.into_iter().take_while(|&size| size != 0).collect();
        let address = self.allocation.address;
        Texels { address, format: self.format, shape, pitch: None, is_linear: false }
    }
}

impl Process {
    pub fn array(&self, handle: u64) -> Answer<Array> {
        self.textures.arrays.get(&handle).copied().ok_or(Error::InvalidHandle)
    }

    /// Gives its handle.
    pub fn create_texture(&mut self, texels: &Texels, reading: Reading) -> Answer<u64> {
        use AddressMode::*;
        let Reading { address_modes, filter, is_normalized, reads_fractions } = reading;
        let (element, channels) = texels.format.channels()?;
        let is_filtered = filter == 1 && !texels.is_linear;
        let sampler = Sampler {
            filter: if is_filtered { Filter::Linear } else { Filter::Point },
            address: address_modes.map(|mode| [Wrap, Clamp, Mirror, Border][mode as usize % 4]),
            is_normalized,
            reads_fractions: reads_fractions && !element.is_float() && element.bytes() <= 2,
        };
        let Texels { address, shape, pitch, .. } = texels;
        let memory = (*address, self.bytes_from(*address)?);
        let texture = Texture::new(memory, element, channels, shape, *pitch, sampler);
        let texture = texture.map_err(|limit| {
            self.refuse(Error::InvalidValue, &format!("has a bad texture: {limit}"))
        })?;
        let handle = self.gpu.create_texture(texture);
        self.record(Event::Texture { handle, texture: &texture });
        Ok(handle)
    }

    /// How many bytes of its allocation there are from `address` on.
    pub fn bytes_from(&mut self, address: u64) -> Answer<u64> {
        if let Some(allocation) = self.memory.find(address) {
            return Ok(allocation.address + allocation.bytes - address);
        }
        let place = self.gpu.device().describe(address);
        Err(self.refuse(Error::InvalidValue, &format!("is given {place}")))
    }

    /// Gives each texture reference of a module its texture. The host may change how one is read
    /// at any time before a launch.
    pub(super) fn bind_references(&mut self, module: u64) -> Answer {
        let references = self.textures.references.iter();
        let own = references.filter(|(_, reference)| reference.symbol.module == module);
        for twin in own.map(|(&twin, _)| twin).collect::<Vec<_>>() {
            let Reference { symbol, reads_fractions, bound } = &self.textures.references[&twin];
            let symbol = symbol.clone();
            let reads_fractions = *reads_fractions;
            // One that this kernel does not use may be left bound to memory that has been freed.
            let bound = bound.clone().filter(|texels| self.memory.find(texels.address).is_some());
            let Ok(variable) = self.variable(&symbol) else { continue };
            let handle = match bound {
                Some(texels) => {
                    let [normalized, filter, address_modes @ ..]: [u32; 5] =
                        self.host.read(twin)?;
                    let is_normalized = normalized != 0;
                    let reading = Reading { address_modes, filter, is_normalized, reads_fractions };
                    self.create_texture(&texels, reading)?
                }
                None => 0,
            };
            if self.gpu.bytes(variable.buffer) != handle.to_le_bytes() {
                self.store(variable.address, &handle.to_le_bytes())?;
            }
        }
        Ok(())
    }
}
