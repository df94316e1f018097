//! Integer arithmetic, with and without the carry flag.

use super::Decoded;
use super::decoder::Decoder;
use super::types::INTEGERS;
use crate::arith::Type::{self, *};
use crate::arith::{AluKind, AluOp, Product};
use crate::program::{Op, Operand};

const CARRYING: &[Type] = &[U32, S32, U64, S64];
const PAIRS: &[Type] = &[U16x2, S16x2];
const PRODUCTS: [(&str, Product); 3] =
    [("lo", Product::Low), ("hi", Product::High), ("wide", Product::Wide)];

/// `add`, `sub`, `addc` and `subc`.
pub fn add(d: &mut Decoder) -> Decoded<()> {
    let adds = d.opcode.starts_with("add");
    let keeps_carry = d.take("cc");
    if keeps_carry || d.opcode.ends_with('c') {
        let kind = if adds { AluKind::AddCarry } else { AluKind::SubCarry };
        let op = AluOp::new(kind, d.ty(&[CARRYING])?);
        return with_carry(d, op, 2, keeps_carry);
    }
    let ty = d.ty(&[INTEGERS, if adds { PAIRS } else { &[] }])?;
    let mut op = AluOp::new(if adds { AluKind::Add } else { AluKind::Sub }, ty);
    op.flags.sat = d.take_if(ty == S32, "sat");
    d.finish_uniform(op, 2)
}

fn with_carry(d: &mut Decoder, op: AluOp, count: usize, keeps_carry: bool) -> Decoded<()> {
    let results = [d.result(op.ty)?, d.body.carry()];
    let mut sources = d.sources(&[op.ty; 3][..count])?;
    let first_carry = Operand::Imm((op.kind == AluKind::SubCarry).into());
    sources.push(if d.opcode.ends_with('c') { Operand::Reg(results[1]) } else { first_carry });
    d.emit(Op::Alu(op), &results[..1 + usize::from(keeps_carry)], &sources)
}

/// `mul`, `mad` and `madc`.
pub fn multiply(d: &mut Decoder) -> Decoded<()> {
    let adds = d.opcode != "mul";
    let keeps_carry = d.take_if(adds, "cc");
    if keeps_carry || d.opcode == "madc" {
        let op = AluOp::new(AluKind::MadCarry(d.require(&PRODUCTS[..2])?), d.ty(&[CARRYING])?);
        return with_carry(d, op, 3, keeps_carry);
    }
    let product = d.require(&PRODUCTS)?;
    let ty = d.ty(&[if product == Product::Wide { &[U16, U32, S16, S32] } else { INTEGERS }])?;
    let mut op = AluOp::new(if adds { AluKind::Mad(product) } else { AluKind::Mul(product) }, ty);
    op.flags.sat = d.take_if(adds && product == Product::High && ty == S32, "sat");
    let result = match (product, ty.bits()) {
        (Product::Wide, 16) => B32,
        (Product::Wide, _) => B64,
        _ => ty,
    };
    d.finish(Op::Alu(op), result, &[ty, ty, result][..2 + usize::from(adds)])
}

pub fn multiply_24(d: &mut Decoder) -> Decoded<()> {
    let adds = d.opcode == "mad24";
    let product = d.require(&PRODUCTS[..2])?;
    let kind = if adds { AluKind::Mad24(product) } else { AluKind::Mul24(product) };
    let mut op = AluOp::new(kind, d.ty(&[&[U32, S32]])?);
    op.flags.sat = d.take_if(adds && product == Product::High && op.ty == S32, "sat");
    d.finish_uniform(op, 2 + usize::from(adds))
}

/// `div` and `rem`.
pub fn divide(d: &mut Decoder) -> Decoded<()> {
    let kind = if d.opcode == "div" { AluKind::Div } else { AluKind::Rem };
    let ty = d.ty(&[INTEGERS])?;
    d.finish_uniform(AluOp::new(kind, ty), 2)
}

/// `abs` and `neg`.
pub fn sign(d: &mut Decoder) -> Decoded<()> {
    let kind = if d.opcode == "abs" { AluKind::Abs } else { AluKind::Neg };
    let ty = d.ty(&[&[S16, S32, S64]])?;
    d.finish_uniform(AluOp::new(kind, ty), 1)
}

/// `min` and `max`.
pub fn extreme(d: &mut Decoder) -> Decoded<()> {
    let kind = if d.opcode == "min" { AluKind::Min } else { AluKind::Max };
    let mut op = AluOp::new(kind, d.ty(&[INTEGERS, PAIRS])?);
    op.flags.relu = d.take_if(matches!(op.ty, S32 | S16x2), "relu");
    d.finish_uniform(op, 2)
}

pub fn absolute_difference(d: &mut Decoder) -> Decoded<()> {
    let ty = d.ty(&[INTEGERS])?;
    d.finish_uniform(AluOp::new(AluKind::Sad, ty), 3)
}

/// `dp4a` and `dp2a`.
pub fn dot_product(d: &mut Decoder) -> Decoded<()> {
    let a = d.ty(&[&[U32, S32]])?;
    let b = d.ty(&[&[U32, S32]])?;
    let kind = match d.opcode {
        "dp4a" => AluKind::Dp4a { b },
        _ => AluKind::Dp2a { b, high: d.require(&[("lo", false), ("hi", true)])? },
    };
    d.finish(Op::alu(kind, a), U32, &[U32; 3])
}
