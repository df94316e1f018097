//! The buffers of a running point, by name, and the expressions that read them.

mod allocation;
mod contents;

use std::collections::HashSet;

use super::format::Buffer;
use super::job::Compiled;
use super::lifetimes::absent;
use super::names::ITER;
use super::point::Point;
use crate::data::Element;
use crate::diagnostic::Diagnostic;
use crate::expr::{Scope, Value};
use crate::gpu::{BufferId, Gpu, Kernel};

/// A device with the buffers of a point on it.
pub struct Memory<'a> {
    pub gpu: Gpu,
    point: &'a Point<'a>,
    compiled: &'a Compiled,
    seed: u64,
    /// What each name of the workload stands for now.
    slots: Vec<Slot>,
    /// The same, for its textures; `None` until one's buffer has an address.
    handles: Vec<Option<u64>>,
    /// The identity of each module whose `symbol` buffers exist.
    loaded: HashSet<usize>,
    /// The passes that the innermost loop has finished.
    pub iter: u64,
}

struct Slot {
    /// One, but for a `symbol` that several modules have. None while it does not exist.
    ids: Vec<BufferId>,
    /// An `address` is known even then.
    address: Option<u64>,
    element: Element,
    /// A `symbol` may cover only the start of its variable.
    bytes: usize,
}

impl<'a> Memory<'a> {
    fn buffer(&self, index: usize) -> &'a Buffer {
        &self.point.workload.buffers[index]
    }

    pub fn bytes(&self, index: usize) -> Result<&[u8], Diagnostic> {
        let slot = &self.slots[index];
        let id = slot.ids.first().ok_or_else(|| absent(self.buffer(index)))?;
        Ok(&self.gpu.bytes(*id)[..slot.bytes])
    }

    /// Refuses a kernel whose variables do not exist.
    pub fn check_variables(&self, kernel: &Kernel) -> Result<(), Diagnostic> {
        let symbols = self.compiled.symbols.of(kernel.module());
        symbols.iter().try_for_each(|symbol| self.bytes(symbol.buffer).map(drop))
    }

    fn index(&self, buffer: &str) -> Result<usize, Diagnostic> {
        let index = self.point.workload.buffer_index(buffer);
        index.ok_or_else(|| Diagnostic::new(format!("this workload has no buffer `{buffer}`")))
    }
}

impl Scope for Memory<'_> {
    fn value(&self, name: &str) -> Result<Value, Diagnostic> {
        if let Some(index) = self.point.workload.textures.get_index_of(name) {
            let buffer = self.buffer(self.point.workload.textures[index].view.buffer);
            return self.handles[index].map(Value::from).ok_or_else(|| absent(buffer));
        }
        match self.point.workload.buffer_index(name) {
            Some(index) => {
                self.slots[index].address.map(Value::from).ok_or_else(|| absent(self.buffer(index)))
            }
            None if name == ITER && self.point.definition(name).is_none() => Ok(self.iter.into()),
            None => self.point.value(name),
        }
    }

    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> {
        let slot = &self.slots[self.index(buffer)?];
        Ok((slot.bytes / slot.element.bytes()) as u64)
    }

    fn element(&self, buffer: &str, at: i128) -> Result<Value, Diagnostic> {
        let index = self.index(buffer)?;
        let element = self.slots[index].element;
        let bytes = self.bytes(index)?;
        let read = |at| element.read(bytes, at);
        usize::try_from(at).ok().and_then(read).ok_or_else(|| {
            let len = bytes.len() / element.bytes();
            Diagnostic::new(format!("`{buffer}[{at}]` is outside the buffer's {len} elements"))
        })
    }
}
