//! Lays a routine out as one array of instructions, with storage for its registers.

use std::ops::Range;

use super::{Inst, Routine, Signature};

/// The index of an instruction in a linked program.
pub type Pc = u32;

/// A routine ready to run from instruction 0. The `Label` in a branch holds the target's [`Pc`].
#[derive(Clone, Debug)]
pub struct Program {
    pub insts: Vec<Inst>,
    /// For each branch, its immediate post-dominator; `None` if its paths meet only by leaving
    /// the function, and for other instructions. A guarded exit or return is no edge, and paths
    /// that end in a trap do not count.
    pub rejoins: Vec<Option<Pc>>,
    pub functions: Vec<LinkedFunction>,
    /// How many registers have storage, by `RegFile`.
    pub storage: [u32; 3],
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

pub fn link(routine: Routine) -> Program {
    todo!("{routine:?}")
}
