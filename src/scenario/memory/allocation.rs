//! Makes, frees and swaps the buffers of a running point, and keeps their views up to date.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Memory, Slot};
use crate::diagnostic::Diagnostic;
use crate::exec::Mapping;
use crate::gpu::{BufferId, Failure, Gpu};
use crate::program::{Module, plain_name};
use crate::scenario::job::{Compiled, invalid};
use crate::scenario::lifetimes::present;
use crate::scenario::point::Point;
use crate::scenario::shapes::Shape;
use crate::scenario::symbols::identity;
use crate::scenario::views::Views;

impl<'a> Memory<'a> {
    /// With the buffers that exist before the first step.
    pub fn new(
        mut gpu: Gpu,
        point: &'a Point<'a>,
        compiled: &'a Compiled,
        seed: u64,
    ) -> Result<Self, Failure> {
        if compiled.buffers.iter().any(|shape| shape.mapping.is_some()) {
            gpu.device().make_way_for_mappings();
        }
        let slot = |shape: &Shape| Slot {
            ids: Vec::new(),
            address: shape.mapping.map(|mapping| mapping.address),
            element: shape.element,
            bytes: shape.bytes() as usize,
        };
        let slots = compiled.buffers.iter().map(slot).collect();
        let handles = vec![None; point.workload.textures.len()];
        let mut memory =
            Self { gpu, point, compiled, seed, slots, handles, loaded: HashSet::new(), iter: 0 };
        let first = point.workload.first_buffers();
        first.iter().try_for_each(|&index| memory.create(index))?;
        let filled = memory.create_textures().and_then(|()| memory.initialise(&first));
        filled.map_err(|error| invalid(&error))?;
        Ok(memory)
    }

    pub fn allocate(&mut self, buffers: &[usize]) -> Result<(), Diagnostic> {
        for &index in buffers {
            if !self.slots[index].ids.is_empty() {
                return Err(present(self.buffer(index)));
            }
            self.create(index).map_err(|failure| Diagnostic::new(failure.message))?;
        }
        if buffers.iter().any(|&index| self.buffer(index).mapping.is_none()) {
            self.create_textures()?;
        }
        // An `init` may read the buffers that stand above it.
        let mut in_order = buffers.to_vec();
        in_order.sort_unstable();
        self.initialise(&in_order)
    }

    pub fn free(&mut self, index: usize) -> Result<(), Diagnostic> {
        self.bytes(index)?;
        let slot = &mut self.slots[index];
        let shape = &self.compiled.buffers[index];
        slot.ids.drain(..).for_each(|id| self.gpu.device().free(id));
        slot.address = shape.mapping.map(|mapping| mapping.address);
        for (module, _) in &shape.variables {
            self.loaded.remove(&identity(module));
            self.gpu.unload(module);
        }
        Ok(())
    }

    pub fn swap(&mut self, first: usize, second: usize) -> Result<(), Diagnostic> {
        self.slots.swap(first, second);
        self.store_tensor_maps(|_| true)?;
        self.create_textures()
    }

    fn create(&mut self, index: usize) -> Result<(), Failure> {
        let shape = &self.compiled.buffers[index];
        let mut ids = Vec::new();
        for (module, variable) in &shape.variables {
            if self.loaded.insert(identity(module)) {
                self.load(module)?;
            }
            ids.push(self.gpu.variable(module, *variable)?);
        }
        if ids.is_empty() {
            ids.push(self.zeros(&self.buffer(index).name.text, shape.bytes(), shape.mapping)?);
        }
        self.slots[index].address = Some(self.gpu.address(ids[0]));
        self.slots[index].ids = ids;
        Ok(())
    }

    fn load(&mut self, module: &Arc<Module>) -> Result<(), Failure> {
        let Compiled { symbols, buffers, .. } = self.compiled;
        let symbols = symbols.of(module).iter();
        let mappings: HashMap<usize, Mapping> =
            symbols.filter_map(|own| Some((own.variable, buffers[own.buffer].mapping?))).collect();
        let ids = module.variables.iter().enumerate().map(|(index, variable)| {
            self.zeros(&plain_name(&variable.name), variable.bytes, mappings.get(&index).copied())
        });
        let ids = ids.collect::<Result<_, _>>()?;
        self.gpu.load_into(module, ids);
        Ok(())
    }

    fn zeros(
        &mut self,
        name: &str,
        bytes: u64,
        mapping: Option<Mapping>,
    ) -> Result<BufferId, Failure> {
        match mapping {
            Some(mapping) => self.gpu.device().allocate_at(name, bytes, mapping),
            None => self.gpu.allocate(name, bytes),
        }
    }

    /// Gives new buffers their contents. `made` is sorted.
    fn initialise(&mut self, made: &[usize]) -> Result<(), Diagnostic> {
        for &index in made {
            let buffer = self.buffer(index);
            if let Some(contents) = &buffer.init {
                self.write(index, 0..self.slots[index].bytes, contents, buffer.symbol.is_none())?;
            }
        }
        self.store_tensor_maps(|index| made.binary_search(&index).is_ok())
    }

    /// Stores each map whose buffer or holder `has_moved`.
    fn store_tensor_maps(&mut self, has_moved: impl Fn(usize) -> bool) -> Result<(), Diagnostic> {
        for map in self.point.workload.tensor_maps.values() {
            let Some(holder) = map.stored_in else { continue };
            let buffer = map.view.buffer;
            if self.slots[buffer].address.is_some() && (has_moved(buffer) || has_moved(holder)) {
                let bytes = Views { point: self.point, scope: self }.tensor_map(map)?;
                for &id in &self.slots[holder].ids {
                    self.gpu.bytes_mut(id)[..bytes.len()].copy_from_slice(&bytes);
                }
            }
        }
        Ok(())
    }

    /// Makes each texture over the memory that its buffer's name stands for now.
    fn create_textures(&mut self) -> Result<(), Diagnostic> {
        for (index, texture) in self.point.workload.textures.values().enumerate() {
            if self.slots[texture.view.buffer].address.is_some() {
                let texture = Views { point: self.point, scope: self }.texture(texture)?;
                self.handles[index] = Some(self.gpu.create_texture(texture));
            }
        }
        Ok(())
    }
}
