//! Turns reads of kernel parameters, `%ntid`, `%nctaid` and fixed places in constant variables into
//! copies of constant-bank operands, which their readers can then take directly.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::build::{alu, integer_type, mov, whole};
use crate::arith::AluKind;
use crate::program::address::{BANK_NCTAID, BANK_NTID};
use crate::program::{Access, Function, Inst, Op, Operand, Reg, Space, Special};

/// As in `Routine::constants`.
pub type Constants = [(Range<u64>, u32)];

/// To run on the PTX as written, where every parameter that is named is known to be in bounds.
pub fn read_parameters(function: &mut Function) {
    replace(function, |inst| match inst.op {
        Op::Special(Special::Ntid(axis)) => dimension(inst, BANK_NTID, axis),
        Op::Special(Special::Nctaid(axis)) => dimension(inst, BANK_NCTAID, axis),
        _ => {
            let (access, at) = fixed_load(inst, Space::Bank)?;
            Some(elements(inst, access, |offset, bytes| Operand::Bank {
                offset: at + offset,
                bytes,
            }))
        }
    });
}

/// Returns whether anything changed. A load that strays from its variable stays, and faults.
pub fn read_constants(function: &mut Function, constants: &Constants) -> bool {
    !constants.is_empty()
        && replace(function, |inst| {
            let (access, at) = fixed_load(inst, Space::Const)?;
            let (start, end) = (u64::from(at), u64::from(at + access.bytes()));
            let (range, index) =
                constants.iter().find(|(r, _)| r.start <= start && end <= r.end)?;
            let index = *index;
            let at = at - range.start as u32;
            Some(elements(inst, access, |offset, bytes| Operand::Const {
                index,
                offset: at + offset,
                bytes,
            }))
        })
}

type Copies = SmallVec<[Inst; 1]>;

fn replace(function: &mut Function, copies_for: impl Fn(&Inst) -> Option<Copies>) -> bool {
    let mut changed = false;
    for block in &mut function.blocks {
        let mut insts = Vec::with_capacity(block.insts.len());
        for inst in block.insts.drain(..) {
            let Some(reads) = copies_for(&inst) else {
                insts.push(inst);
                continue;
            };
            insts.extend(reads.into_iter().map(|read| Inst { guard: inst.guard, ..read }));
            changed = true;
        }
        block.insts = insts;
    }
    changed
}

fn dimension(inst: &Inst, start: u32, axis: u8) -> Option<Copies> {
    let source = Operand::Bank { offset: start + 4 * u32::from(axis), bytes: 4 };
    Some(smallvec![mov(*inst.results.first()?, source, inst.origin)])
}

/// The access and address of an aligned load from a fixed place in `space`.
fn fixed_load(inst: &Inst, space: Space) -> Option<(Access, u32)> {
    let (&Op::Load(access), &[Operand::Imm(base)]) = (&inst.op, &inst.sources[..]) else {
        return None;
    };
    let at = u32::from(u16::try_from(base.wrapping_add_signed(access.offset)).ok()?);
    (access.space == space && at % access.bytes() == 0).then_some((access, at))
}

/// A copy into each result, of the operand that `source` makes of its offset and size.
fn elements(load: &Inst, Access { ty, .. }: Access, source: impl Fn(u32, u8) -> Operand) -> Copies {
    let copy = |(element, &result): (u32, &Reg)| {
        let source = source(element * ty.bytes(), ty.bytes() as u8);
        let bits = whole(result.file).bits();
        if ty.is_signed() && ty.bits() < bits {
            alu(AluKind::Cvt { from: ty }, integer_type(bits, true), result, &[source], load.origin)
        } else {
            mov(result, source, load.origin)
        }
    };
    (0..).zip(&load.results).map(copy).collect()
}
