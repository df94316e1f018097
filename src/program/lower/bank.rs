//! Turns reads of kernel parameters, `%ntid` and `%nctaid` into copies of constant-bank operands,
//! which their readers can then take directly.

use smallvec::{SmallVec, smallvec};

use super::build::{alu, integer_type, mov, whole};
use crate::arith::AluKind;
use crate::program::address::{BANK_NCTAID, BANK_NTID};
use crate::program::{Function, Inst, Op, Operand, Reg, Space, Special};

pub fn make_operands(function: &mut Function) {
    for block in &mut function.blocks {
        let mut insts = Vec::with_capacity(block.insts.len());
        for inst in block.insts.drain(..) {
            match bank_reads(&inst) {
                Some(reads) => {
                    insts.extend(reads.into_iter().map(|i| Inst { guard: inst.guard, ..i }))
                }
                None => insts.push(inst),
            }
        }
        block.insts = insts;
    }
}

fn bank_reads(inst: &Inst) -> Option<SmallVec<[Inst; 1]>> {
    let dimension = |start: u32, axis: u8| {
        let source = Operand::Bank { offset: start + 4 * u32::from(axis), bytes: 4 };
        Some(smallvec![mov(*inst.results.first()?, source, inst.origin)])
    };
    match (&inst.op, &inst.sources[..]) {
        (&Op::Special(Special::Ntid(axis)), _) => dimension(BANK_NTID, axis),
        (&Op::Special(Special::Nctaid(axis)), _) => dimension(BANK_NCTAID, axis),
        (Op::Load(access), &[Operand::Imm(base)]) if access.space == Space::Bank => {
            let start = u32::from(u16::try_from(base.wrapping_add_signed(access.offset)).ok()?);
            let (ty, bytes) = (access.ty, access.ty.bytes());
            let read = |(element, &result): (u32, &Reg)| {
                let source = Operand::Bank { offset: start + element * bytes, bytes: bytes as u8 };
                let bits = whole(result.file).bits();
                if ty.is_signed() && ty.bits() < bits {
                    let extend = AluKind::Cvt { from: ty };
                    alu(extend, integer_type(bits, true), result, &[source], inst.origin)
                } else {
                    mov(result, source, inst.origin)
                }
            };
            (start % access.bytes() == 0).then(|| (0..).zip(&inst.results).map(read).collect())
        }
        _ => None,
    }
}
