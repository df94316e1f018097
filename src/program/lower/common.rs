//! Common subexpressions: what has been computed already is copied.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::definitions::Definitions;
use crate::arith::AluKind;
use crate::program::{Function, Inst, Op, Operand, Reg};

/// For the hash of each computation, the register that it was last put in.
pub struct Computed(HashMap<u64, Reg>);

impl Computed {
    pub fn new(function: &Function) -> Self {
        Self(HashMap::with_capacity(function.insts().count()))
    }

    pub fn reuse(&mut self, inst: &mut Inst, known: &Definitions) {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let (&[result], true) = (&inst.results[..], inst.is_pure()) else { return };
        let hash = match &inst.op {
            Op::Alu(op) if op.kind == AluKind::Mov => return,
            Op::Alu(op) => hasher.hash_one((op.kind, op.ty, &inst.sources)),
            Op::Special(special) => hasher.hash_one(special),
            Op::FrameAddress(offset) => hasher.hash_one(offset),
            _ => return,
        };
        let earlier = self.0.entry(hash).or_insert(result);
        let is_same = |other: &Inst| other.op == inst.op && other.sources == inst.sources;
        if *earlier != result
            && earlier.file == result.file
            && known.of(*earlier).is_some_and(is_same)
        {
            inst.become_copy(Operand::Reg(*earlier));
        } else {
            *earlier = result;
        }
    }
}
