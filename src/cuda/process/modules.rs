//! Modules and their variables. The runtime's are read when they are first used, as a program may
//! register hundreds of kernels and launch one.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{Allocation, Function, Kind, Owner, Process};
use crate::cuda::capture::Event;
use crate::cuda::error::{Answer, Error, Refusal};
use crate::cuda::image::{self, Compiled, Image};
use crate::diagnostic::Diagnostic;
use crate::engine::locked;
use crate::program::{Module, plain_name};

#[derive(Default)]
pub struct Modules {
    by_handle: BTreeMap<u64, Entry>,
    /// By their handle, or by the address of their stub in the host's code.
    pub functions: HashMap<u64, Function>,
    /// By the address of their twin in the host's memory.
    pub symbols: HashMap<u64, Symbol>,
}

/// A kernel, a variable or a texture reference.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub module: u64,
    pub name: String,
}

#[derive(Default)]
struct Entry {
    /// Of its image, in the program's memory.
    address: u64,
    code: Option<Result<Arc<Code>, Refusal>>,
    variables: Option<Vec<Allocation>>,
    /// The name of each managed variable, and the address of the host's pointer to it.
    managed: Vec<(String, u64)>,
    /// The handles that its kernels have been given, by name.
    kernels: HashMap<String, u64>,
}

pub struct Code {
    pub module: Arc<Module>,
    /// The same for equal PTX, in any process.
    pub number: u64,
    pub compiled: HashMap<String, Compiled>,
}

impl Process {
    /// A module whose image stays at `address`.
    pub fn register_module(&mut self, address: u64) -> Answer<u64> {
        // A library that is closed during another thread's call cannot say so.
        let closed = self.modules.by_handle.iter().find(|(_, entry)| entry.address == address);
        if let Some((&closed, _)) = closed {
            self.unload_module(closed)?;
        }
        let handle = self.new_handle();
        self.modules.by_handle.insert(handle, Entry { address, ..Entry::default() });
        Ok(handle)
    }

    /// A module of what [`image::fetch`] gives.
    pub fn load_module(&mut self, pieces: &[Vec<u8>]) -> Answer<u64> {
        self.session.may_lack_tables.store(false, Ordering::Relaxed);
        let code = self.parse(pieces).map_err(|refusal| self.report(refusal))?;
        let handle = self.new_handle();
        self.modules.by_handle.insert(handle, Entry { code: Some(Ok(code)), ..Entry::default() });
        Ok(handle)
    }

    pub fn unload_module(&mut self, handle: u64) -> Answer {
        self.print_held_output()?;
        self.free_variables(handle)?;
        self.modules.by_handle.remove(&handle);
        self.modules.functions.retain(|_, function| function.symbol.module != handle);
        self.modules.symbols.retain(|_, symbol| symbol.module != handle);
        self.textures.references.retain(|_, reference| reference.symbol.module != handle);
        Ok(())
    }

    /// Variables get their first values again. They stay where they are, as the host has pointers to some.
    pub(super) fn reset_modules(&mut self) -> Answer {
        for handle in self.modules.by_handle.keys().copied().collect::<Vec<_>>() {
            let Some(variables) = self.entry(handle)?.variables.clone() else { continue };
            variables.iter().for_each(|variable| self.gpu.bytes_mut(variable.buffer).fill(0));
            let code = self.usable_code(handle)?;
            self.initialise(&code.module, &variables)?;
            for Allocation { buffer, bytes, .. } in variables {
                self.record(Event::Written { buffer, offset: 0, bytes: bytes as usize });
            }
        }
        Ok(())
    }

    fn entry(&mut self, handle: u64) -> Answer<&mut Entry> {
        self.modules.by_handle.get_mut(&handle).ok_or(Error::InvalidHandle)
    }

    pub(super) fn code(&mut self, handle: u64) -> Answer<Result<Arc<Code>, Refusal>> {
        let Entry { address, code, .. } = self.entry(handle)?;
        let address = *address;
        let known = code.clone();
        let code = match known {
            Some(code) => code,
            None => self.parse(&image::fetch(&self.host, address)?),
        };
        Ok(self.entry(handle)?.code.insert(code).clone())
    }

    fn usable_code(&mut self, handle: u64) -> Answer<Arc<Code>> {
        self.code(handle)?.map_err(|refusal| self.report(refusal))
    }

    fn parse(&mut self, pieces: &[Vec<u8>]) -> Result<Arc<Code>, Refusal> {
        let card = self.gpu.config().architecture();
        let image = Image::of(pieces, card).map_err(|_| Refusal {
            error: Error::InvalidImage,
            why: Diagnostic::new("a module is a damaged cubin or fat binary"),
        })?;
        let number = locked(&self.session.ledger).module_number(image.digest());
        let name = format!("{}.{number}.ptx", self.session.name);
        let module = Module::parse(image.linked(&name, card)?);
        let module = module.map_err(|why| Refusal { error: Error::InvalidPtx, why })?;
        if let Some(later) = image.later_architecture {
            self.warn(format!(
                "an sm_{card} GPU could not load code for sm_{later}; it is simulated"
            ));
        }
        Ok(Arc::new(Code { module: Arc::new(module), number, compiled: image.compiled }))
    }

    /// The handle of the kernel with exactly this name.
    pub fn kernel_handle(&mut self, symbol: Symbol) -> Answer<u64> {
        if let Some(&known) = self.entry(symbol.module)?.kernels.get(&symbol.name) {
            return Ok(known);
        }
        let code = self.usable_code(symbol.module)?;
        if code.module.entries.iter().all(|entry| entry.name != symbol.name) {
            return Err(Error::NotFound);
        }
        let handle = self.new_handle();
        self.entry(symbol.module)?.kernels.insert(symbol.name.clone(), handle);
        self.modules.functions.insert(handle, Function::new(symbol));
        Ok(handle)
    }

    pub fn variable(&mut self, symbol: &Symbol) -> Answer<Allocation> {
        let code = self.usable_code(symbol.module)?;
        let index = code.module.variables.iter().position(|own| own.name == symbol.name);
        Ok(self.load_variables(symbol.module)?[index.ok_or(Error::NotFound)?])
    }

    pub fn register_managed(&mut self, Symbol { module, name }: Symbol, pointer: u64) -> Answer {
        self.entry(module)?.managed.push((name, pointer));
        Ok(())
    }

    /// Gives a module's variables their memory and their first values, once.
    pub fn load_variables(&mut self, handle: u64) -> Answer<&[Allocation]> {
        if self.entry(handle)?.variables.is_none() {
            let variables = self.allocate_variables(handle)?;
            self.entry(handle)?.variables = Some(variables);
            for (name, pointer) in self.entry(handle)?.managed.clone() {
                // nvcc drops a static variable that no kernel uses.
                if let Ok(Allocation { address, .. }) =
                    self.variable(&Symbol { module: handle, name: name.clone() })
                {
                    self.host.write(pointer, address)?;
                    self.modules.symbols.insert(address, Symbol { module: handle, name });
                }
            }
        }
        Ok(self.entry(handle)?.variables.as_deref().unwrap_or_default())
    }

    fn allocate_variables(&mut self, handle: u64) -> Answer<Vec<Allocation>> {
        let module = &self.usable_code(handle)?.module;
        let mut variables = Vec::new();
        for variable in &module.variables {
            let kind = if variable.is_managed { Kind::Managed } else { Kind::Device };
            let name = plain_name(&variable.name);
            match self.allocate_named(&name, kind, variable.bytes, Owner::Module) {
                Ok(allocation) => variables.push(allocation),
                Err(error) => {
                    variables.into_iter().try_for_each(|earlier| self.free(earlier))?;
                    return Err(error);
                }
            }
        }
        self.initialise(module, &variables)?;
        let buffers: Vec<_> = variables.iter().map(|variable| variable.buffer).collect();
        self.record(Event::Loaded { module, variables: &buffers });
        Ok(variables)
    }

    fn initialise(&mut self, module: &Arc<Module>, variables: &[Allocation]) -> Answer {
        self.gpu.load_into(module, variables.iter().map(|variable| variable.buffer).collect());
        let mut managed = variables.iter().filter(|variable| variable.kind == Kind::Managed);
        managed.try_for_each(|own| self.host.write_bytes(own.address, self.gpu.bytes(own.buffer)))
    }

    fn free_variables(&mut self, handle: u64) -> Answer {
        let Some(variables) = self.entry(handle)?.variables.take() else { return Ok(()) };
        let code = self.usable_code(handle)?;
        self.gpu.unload(&code.module);
        // Another thread may still read a managed one while the program exits.
        let mut freed = variables.into_iter().filter(|variable| variable.kind == Kind::Device);
        freed.try_for_each(|variable| self.free(variable))
    }
}
