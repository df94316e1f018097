//! Lays a routine out as one array of instructions, with storage for its registers.

use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};

use super::analysis::Cfg;
use super::{Callee, Function, Inst, Label, Op, Reg, RegFile, Routine, Signature, storage};

/// The index of an instruction in a linked program.
pub type Pc = u32;

/// A kernel and its functions, ready to run from instruction 0.
#[derive(Clone, Debug)]
pub struct Program {
    /// The `Label` in a branch holds the target's [`Pc`].
    pub(crate) insts: Vec<Inst>,
    /// For each branch, its immediate post-dominator; `None` if its paths meet only by leaving
    /// the function, and for other instructions. A guarded exit or return is no edge, and paths
    /// that end in a trap do not count.
    pub(crate) rejoins: Vec<Option<Pc>>,
    pub(crate) functions: Vec<LinkedFunction>,
    /// How many registers have storage, by `RegFile`.
    pub(crate) storage: [u32; 3],
    /// By `RegFile`, the first of the registers that hold sources once they are modified.
    scratch: [u32; 3],
}

#[derive(Clone, Debug)]
pub struct LinkedFunction {
    pub signature: Signature,
    pub code: Range<Pc>,
    /// Its own registers, by `RegFile`; no other function uses them.
    pub registers: [Range<u32>; 3],
    /// Whether it may be called while it runs, so that a call must save its registers.
    pub recursive: bool,
}

/// Lays the functions out in their order, each with its blocks in theirs.
pub fn link(routine: Routine) -> Program {
    let recursive = find_recursion(&routine.functions);
    let (insts, rejoins, functions) = Default::default();
    let mut program = Program { insts, rejoins, functions, storage: [0; 3], scratch: [0; 3] };
    for (function, recursive) in routine.functions.into_iter().zip(recursive) {
        program.append(function, recursive);
    }
    program.add_scratch();
    program
}

impl Program {
    /// Where source `place` of an instruction is put by a modifier whose result is in `file`.
    pub(crate) fn scratch(&self, file: RegFile, place: usize) -> Reg {
        Reg { file, index: self.scratch[file as usize] + place as u32 }
    }

    fn add_scratch(&mut self) {
        self.scratch = self.storage;
        for modifier in self.insts.iter().flat_map(|inst| &inst.modifiers) {
            let file = modifier.change.operation().1 as usize;
            // Taking one half of a register also puts the other in the next place.
            let places = u32::from(modifier.place) + 2;
            self.storage[file] = self.storage[file].max(self.scratch[file] + places);
        }
    }

    fn append(&mut self, mut function: Function, recursive: bool) {
        let cfg = Cfg::new(&function);
        let first_slots = self.storage;
        storage::assign(&mut function, &cfg, &mut self.storage);
        let start = self.insts.len() as Pc;
        let mut starts = vec![start];
        for (index, block) in function.blocks.iter().enumerate() {
            starts.push(starts[index] + block.insts.len() as Pc);
        }
        let rejoins = cfg.rejoins(&function);
        for (block, rejoin) in function.blocks.into_iter().zip(rejoins) {
            for mut inst in block.insts {
                let targets = inst.op.targets_mut();
                self.rejoins.push(rejoin.filter(|_| !targets.is_empty()).map(|at| starts[at]));
                targets.iter_mut().for_each(|label| *label = Label(starts[cfg.block_of(*label)]));
                self.insts.push(inst);
            }
        }
        self.functions.push(LinkedFunction {
            signature: function.signature,
            code: start..self.insts.len() as Pc,
            registers: std::array::from_fn(|file| first_slots[file]..self.storage[file]),
            recursive,
        });
    }
}

/// Which functions lie on a cycle of calls. An indirect call may reach any but the kernel.
fn find_recursion(functions: &[Function]) -> Vec<bool> {
    let any = functions.len() as u32;
    let mut calls: Vec<(u32, u32)> = (1..any).map(|callee| (any, callee)).collect();
    for (caller, function) in (0..).zip(functions) {
        calls.extend(function.insts().filter_map(|inst| match &inst.op {
            Op::Call(call) => match call.callee {
                Callee::Direct(callee) => Some((caller, callee)),
                Callee::Indirect => Some((caller, any)),
                _ => None,
            },
            _ => None,
        }));
    }
    let graph = DiGraph::<(), ()>::from_edges(calls);
    let mut recursive = vec![false; functions.len() + 1];
    for group in petgraph::algo::kosaraju_scc(&graph) {
        if group.len() > 1 || graph.contains_edge(group[0], group[0]) {
            group.into_iter().map(NodeIndex::index).for_each(|index| recursive[index] = true);
        }
    }
    recursive
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Source;
    use crate::program::samples::{decode, kernel};

    #[test]
    fn a_chain_of_any_length_needs_one_slot() {
        let chain: String = (0..500).map(|i| format!("add.u32 r{}, r{i}, 1;", i + 1)).collect();
        assert_eq!(link(kernel(&format!("{chain} st.u32 [0], r500;"))).storage, [0, 1, 0]);
    }

    #[test]
    fn the_values_between_two_passes_of_a_variable_use_its_slot() {
        let body = "TOP: add.u32 r1, r0, 1; add.u32 r2, r1, 1; add.u32 r0, r2, 1; @p0 bra TOP;";
        assert_eq!(link(kernel(body)).storage, [1, 1, 0]);
    }

    #[test]
    fn a_load_that_is_never_read_shares_its_slot_with_nothing() {
        let others = "mov.u32 r1, 1; st.u32 [0], r1;";
        let later = others.replace("r1", "r2").repeat(50);
        let program = link(kernel(&format!("{others} ld.u32 r0, [0]; {later}")));
        let slot = program.insts[2].results[0];
        assert_eq!(program.insts.iter().filter(|inst| inst.results.contains(&slot)).count(), 1);
    }

    #[test]
    fn a_branch_names_its_target_and_where_its_paths_rejoin() {
        let program = link(kernel("@p0 bra A; mov.u32 r0, 0; bra B; A: mov.u32 r0, 1; B: ret;"));
        assert_eq!(program.insts[0].op.targets(), [Label(3)]);
        assert_eq!(program.rejoins, [Some(4), None, Some(4), None, None]);
    }

    #[test]
    fn only_functions_on_a_cycle_of_calls_are_recursive() {
        let text = ".func b(); .func leaf() { ret; } .func a() { call b; } \
                    .func b() { call a; call leaf; } .entry k() { call a; }";
        let functions = link(decode(Source::new("k.ptx", text))).functions;
        let recursive = functions.iter().filter(|function| function.recursive);
        assert_eq!(recursive.map(|f| &f.signature.name[..]).collect::<Vec<_>>(), ["a", "b"]);
    }
}
