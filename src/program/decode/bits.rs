//! Logic, shifts and bit fields.

use super::Decoded;
use super::compare::LOGIC;
use super::decoder::Decoder;
use super::types::{BITS, INTEGERS};
use crate::arith::Type::{self, *};
use crate::arith::{AluKind, AluOp, Compare, Permute};
use crate::program::{Op, Operand};

const LONG_BITS: &[Type] = &[B32, B64];
const LONG_INTEGERS: &[Type] = &[U32, U64, S32, S64];
pub const CLAMPS: [(&str, bool); 2] = [("clamp", true), ("wrap", false)];

pub fn logic(d: &mut Decoder) -> Decoded<()> {
    let (kind, count) = match d.opcode {
        "and" => (AluKind::And, 2),
        "or" => (AluKind::Or, 2),
        "xor" => (AluKind::Xor, 2),
        "not" => (AluKind::Not, 1),
        _ => (AluKind::Cnot, 1),
    };
    let ty = d.ty(&[BITS, if kind == AluKind::Cnot { &[] } else { &[Pred] }])?;
    d.finish_uniform(AluOp::new(kind, ty), count)
}

/// `lop3`. With `.and` or `.or`, a predicate also tells whether the result is not zero.
pub fn truth_table(d: &mut Decoder) -> Decoded<()> {
    let logic = d.choose(&LOGIC[..2]);
    d.ty(&[&[B32]])?;
    let results = d.result_and_predicate(B32)?;
    let sources = d.sources(&[B32; 3])?;
    let table = d.constant(u64::MAX)? as u8;
    if results.len() != 1 + usize::from(logic.is_some()) {
        return super::refuse("`d|p` goes with `.and` or `.or`", "write both or neither");
    }
    d.emit(Op::alu(AluKind::Lop3(table), B32), &results[..1], &sources)?;
    if logic.is_some() {
        let sources = [Operand::Reg(results[0]), Operand::Imm(0), d.source(Pred)?];
        d.emit(Op::alu(AluKind::Setp(Compare::Ne, logic), B32), &results[1..], &sources)?;
    }
    Ok(())
}

pub fn shift(d: &mut Decoder) -> Decoded<()> {
    let (kind, ty) = match d.opcode {
        "shl" => (AluKind::Shl, d.ty(&[BITS])?),
        _ => (AluKind::Shr, d.ty(&[BITS, INTEGERS])?),
    };
    d.finish(Op::alu(kind, ty), ty, &[ty, U32])
}

pub fn funnel_shift(d: &mut Decoder) -> Decoded<()> {
    let left = d.require(&[("l", true), ("r", false)])?;
    let kind = AluKind::FunnelShift { left, clamp: d.require(&CLAMPS)? };
    let ty = d.ty(&[&[B32]])?;
    d.finish_uniform(AluOp::new(kind, ty), 3)
}

/// The instructions that count, find or reverse bits.
pub fn scan(d: &mut Decoder) -> Decoded<()> {
    let (kind, types) = match d.opcode {
        "popc" => (AluKind::Popc, LONG_BITS),
        "clz" => (AluKind::Clz, LONG_BITS),
        "brev" => (AluKind::Brev, LONG_BITS),
        "bfind" => (AluKind::Bfind { shift_amount: d.take("shiftamt") }, LONG_INTEGERS),
        _ => (AluKind::Fns, &[B32][..]),
    };
    let ty = d.ty(&[types])?;
    let result = if kind == AluKind::Brev { ty } else { U32 };
    d.finish(Op::alu(kind, ty), result, &[ty; 3][..if kind == AluKind::Fns { 3 } else { 1 }])
}

/// `bfe`, `bfi`, `bmsk` and `szext`.
pub fn field(d: &mut Decoder) -> Decoded<()> {
    let (kind, types) = match d.opcode {
        "bfe" => (AluKind::Bfe, LONG_INTEGERS),
        "bfi" => (AluKind::Bfi, LONG_BITS),
        "bmsk" => (AluKind::Bmsk { clamp: d.require(&CLAMPS)? }, &[B32][..]),
        _ => (AluKind::Szext { clamp: d.require(&CLAMPS)? }, &[U32, S32][..]),
    };
    let ty = d.ty(&[types])?;
    let sources: &[Type] = match kind {
        AluKind::Bfe => &[ty, U32, U32],
        AluKind::Bfi => &[ty, ty, U32, U32],
        _ => &[ty, U32],
    };
    d.finish(Op::alu(kind, ty), ty, sources)
}

pub fn permute(d: &mut Decoder) -> Decoded<()> {
    let mode = d.choose(&[
        ("f4e", Permute::F4e),
        ("b4e", Permute::B4e),
        ("rc8", Permute::Rc8),
        ("ecl", Permute::Ecl),
        ("ecr", Permute::Ecr),
        ("rc16", Permute::Rc16),
    ]);
    let ty = d.ty(&[&[B32]])?;
    d.finish_uniform(AluOp::new(AluKind::Prmt(mode.unwrap_or(Permute::Generic)), ty), 3)
}
