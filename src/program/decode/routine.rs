//! Gathers a kernel and what it calls, and gives their shared variables addresses.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::Decoded;
use super::symbols::SharedVariable;
use crate::diagnostic::Diagnostic;
use crate::program::provenance::Mention;
use crate::program::{
    Callee, Declared, Entry, Function, Op, Operand, Provenance, Routine, Slot, Space,
};

/// Marks an `Operand::Variable` as a shared one, until a kernel gives it an address.
pub const SHARED_MARK: u32 = 1 << 31;
/// The index of an `Operand::Variable` whose offset is the address of a kernel's local variable.
pub const LOCAL_MARK: u32 = SHARED_MARK - 1;

/// A decoded function. Its direct calls hold indices into [`Code::definitions`].
#[derive(Debug, Default)]
pub struct Definition {
    /// Has no blocks if it is only declared.
    pub function: Function,
    pub is_kernel: bool,
    pub errors: Vec<Diagnostic>,
    pub callees: BTreeSet<usize>,
    pub calls_indirectly: bool,
    pub shared: BTreeSet<u32>,
    pub locals: Vec<(String, Slot)>,
}

/// All of a file's functions.
#[derive(Debug, Default)]
pub struct Code {
    pub(super) definitions: Vec<Definition>,
    /// The definition of each entry.
    pub(super) kernels: Vec<usize>,
    pub(super) address_taken: BTreeSet<usize>,
    pub(super) shared: Vec<SharedVariable>,
    pub(super) debug: bool,
}

impl Code {
    pub fn routine(&self, entry: usize) -> Decoded<Routine> {
        let reached = self.reached_from(entry);
        let in_file_order: BTreeSet<usize> = reached.iter().copied().collect();
        let errors = in_file_order.iter().flat_map(|&index| &self.definitions[index].errors);
        // Each use of a variable that cannot be used gives the same error.
        let mut seen = BTreeSet::new();
        if let Some(errors) = Diagnostic::all(errors.filter(|e| seen.insert(e.one_line())).cloned())
        {
            return Err(errors);
        }
        let (addresses, _) = self.lay_out_shared_memory(&reached);
        let mut functions: Vec<Function> =
            reached.iter().map(|&index| self.definitions[index].function.clone()).collect();
        let blocks = functions.iter_mut().flat_map(|function| &mut function.blocks);
        for inst in blocks.flat_map(|block| &mut block.insts) {
            if let Op::Call(call) = &mut inst.op
                && let Callee::Direct(index) = &mut call.callee
            {
                let position = reached.get_index_of(&(*index as usize));
                *index = position.expect("a callee is reached") as u32;
            }
            for source in &mut inst.sources {
                *source = match *source {
                    Operand::Variable { index: LOCAL_MARK, offset } => Operand::Imm(offset as u64),
                    Operand::Variable { index: index @ SHARED_MARK.., offset } => {
                        let address = u64::from(addresses[&(index - SHARED_MARK)]);
                        Operand::Imm(address.wrapping_add(offset as u64))
                    }
                    other => other,
                };
            }
        }
        Ok(Routine { functions, debug: self.debug, constants: Vec::new() })
    }

    /// Its functions are numbered as in [`Self::routine`].
    pub fn provenance(&self, entry: usize) -> Provenance {
        let reached = self.reached_from(entry);
        let (addresses, _) = self.lay_out_shared_memory(&reached);
        let shared = addresses.iter().map(|(&index, &start)| {
            let SharedVariable { name, layout, dynamic } = &self.shared[index as usize];
            let bytes = start..if *dynamic { u32::MAX } else { start + layout.bytes as u32 };
            Declared { name: Some(name.clone()), space: Space::Shared, function: 0, bytes }
        });
        let mut provenance = Provenance::of_shared(shared.collect());
        let mention = |operand| match operand {
            Operand::Variable { index: LOCAL_MARK, offset } => Some(Mention::Local(offset as u32)),
            Operand::Variable { index: index @ SHARED_MARK.., .. } => {
                Some(Mention::Shared(addresses.range(..index - SHARED_MARK).count()))
            }
            _ => None,
        };
        for (function, &index) in reached.iter().enumerate() {
            let declare = |(name, slot): &(String, Slot)| {
                let bytes = slot.offset..slot.offset + slot.bytes;
                Declared { name: Some(name.clone()), space: Space::Local, function, bytes }
            };
            let locals: Vec<_> = self.definitions[index].locals.iter().map(declare).collect();
            provenance.trace(&self.definitions[index].function, &locals, &mention);
        }
        provenance
    }

    pub(super) fn describe_shared_memory(&self, index: usize, entry: &mut Entry) {
        let (addresses, static_bytes) = self.lay_out_shared_memory(&self.reached_from(index));
        entry.shared_bytes = static_bytes;
        for (variable, address) in addresses {
            let SharedVariable { name, layout, dynamic } = &self.shared[variable as usize];
            entry.has_dynamic_shared |= dynamic;
            if !dynamic {
                entry.shared_variables.push((name.clone(), address, layout.bytes as u32));
            }
        }
    }

    /// The kernel, and then every function that it may call.
    fn reached_from(&self, entry: usize) -> IndexSet<usize> {
        let mut reached = IndexSet::from([self.kernels[entry]]);
        let mut pointed_to = Some(&self.address_taken);
        let mut next = 0;
        while let Some(&index) = reached.get_index(next) {
            let definition = &self.definitions[index];
            reached.extend(&definition.callees);
            let targets = pointed_to.take_if(|_| definition.calls_indirectly).into_iter().flatten();
            reached.extend(targets.filter(|&&target| {
                let Definition { function, is_kernel, .. } = &self.definitions[target];
                !is_kernel && !function.blocks.is_empty()
            }));
            next += 1;
        }
        reached
    }

    /// The address of each shared variable in use, and where the dynamic part starts.
    fn lay_out_shared_memory(&self, reached: &IndexSet<usize>) -> (BTreeMap<u32, u32>, u32) {
        let used: BTreeSet<u32> =
            reached.iter().flat_map(|&index| &self.definitions[index].shared).copied().collect();
        let (dynamic, fixed): (Vec<u32>, Vec<u32>) =
            used.into_iter().partition(|&index| self.shared[index as usize].dynamic);
        let layout = |index: &u32| self.shared[*index as usize].layout;
        // Far more than any launch is given, and small enough to add to.
        const TOO_MUCH: u32 = 1 << 30;
        let mut addresses = BTreeMap::new();
        let mut end = 0u32;
        for index in fixed {
            let address = end.next_multiple_of(layout(&index).align);
            addresses.insert(index, address);
            end = (address + layout(&index).bytes as u32).min(TOO_MUCH);
        }
        end = end.next_multiple_of(dynamic.iter().map(|i| layout(i).align).max().unwrap_or(1));
        addresses.extend(dynamic.into_iter().map(|index| (index, end)));
        (addresses, end)
    }
}
