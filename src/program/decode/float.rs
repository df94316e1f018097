//! Floating-point arithmetic in every precision.

use super::Decoded;
use super::decoder::{Decoder, ROUNDINGS};
use super::types::HALVES;
use crate::arith::Type::{self, *};
use crate::arith::{AluKind, AluOp, FloatClass, Product, Rounding};
use crate::program::Op;

const FULL: &[Type] = &[F32, F64];

pub fn can_flush(ty: Type) -> bool {
    matches!(ty, F32 | F32x2 | F16 | F16x2)
}

/// The type and the modifiers that `add`, `sub`, `mul` and `fma` share.
fn rounded(d: &mut Decoder, kind: AluKind) -> Decoded<AluOp> {
    let types: &[_] = if d.opcode == "mad" { &[FULL] } else { &[FULL, HALVES, &[F32x2]] };
    let mut op = AluOp::new(kind, d.ty(types)?);
    let only_nearest =
        matches!(op.ty, F16 | F16x2) || HALVES.contains(&op.ty) && kind != AluKind::Fma;
    op.rounding = d.choose(&ROUNDINGS[..if only_nearest { 1 } else { 4 }]);
    op.flags.ftz = d.take_if(can_flush(op.ty), "ftz");
    op.flags.sat = d.take_if(matches!(op.ty, F32 | F16 | F16x2), "sat");
    Ok(op)
}

/// In `add.f32.f16` and its kin, every source but the last is a half, which widens exactly.
fn finish_mixed(d: &mut Decoder, op: AluOp, count: usize) -> Decoded<()> {
    if op.ty != F32 || op.flags.ftz || matches!(op.kind, AluKind::Mul(_)) || d.peek_type().is_none()
    {
        return d.finish_uniform(op, count);
    }
    let from = d.ty(&[&[F16, Bf16]])?;
    let result = d.result(F32)?;
    let mut sources = d.sources(&[from; 2][..count - 1])?;
    for source in &mut sources {
        *source = d.body.computed(Op::alu(AluKind::Cvt { from }, F32), F32, &[*source]);
    }
    sources.push(d.source(F32)?);
    d.emit(Op::Alu(op), &[result], &sources)
}

/// `add`, `sub` and `mul`.
pub fn add_or_multiply(d: &mut Decoder) -> Decoded<()> {
    let kind = match d.opcode {
        "add" => AluKind::Add,
        "sub" => AluKind::Sub,
        _ => AluKind::Mul(Product::Low),
    };
    let op = rounded(d, kind)?;
    finish_mixed(d, op, 2)
}

/// `fma` and `mad`.
pub fn fused(d: &mut Decoder) -> Decoded<()> {
    let mut op = rounded(d, AluKind::Fma)?;
    if op.rounding.is_none() && d.opcode == "fma" {
        return Err(d.lacks(ROUNDINGS.iter().map(|rounding| rounding.0)));
    }
    // Early PTX has `mad` without a rounding.
    op.rounding.get_or_insert(Rounding::NearestEven);
    op.flags.relu = d.take_if(HALVES.contains(&op.ty) && !op.flags.sat, "relu");
    finish_mixed(d, op, 3)
}

/// `div`, `rcp` and `sqrt`.
pub fn divide_or_root(d: &mut Decoder) -> Decoded<()> {
    let kind = match d.opcode {
        "div" => AluKind::Div,
        "rcp" => AluKind::Rcp,
        _ => AluKind::Sqrt,
    };
    let mut op = AluOp::new(kind, d.ty(&[FULL])?);
    let single = op.ty == F32;
    op.flags.approx = d.take_if(single || kind == AluKind::Rcp, "approx");
    op.flags.full = d.take_if(single && kind == AluKind::Div && !op.flags.approx, "full");
    if !op.flags.approx && !op.flags.full {
        op.rounding = Some(d.require(&ROUNDINGS)?);
    }
    op.flags.ftz = d.take_if(single || kind == AluKind::Rcp, "ftz");
    if !single && op.flags.approx && !op.flags.ftz {
        return Err(d.lacks(["ftz"].into_iter()));
    }
    d.finish_uniform(op, if kind == AluKind::Div { 2 } else { 1 })
}

/// The functions that exist only as `.approx`.
pub fn approximate(d: &mut Decoder) -> Decoded<()> {
    let (kind, others): (_, &[Type]) = match d.opcode {
        "rsqrt" => (AluKind::Rsqrt, &[F64]),
        "sin" => (AluKind::Sin, &[]),
        "cos" => (AluKind::Cos, &[]),
        "lg2" => (AluKind::Lg2, &[]),
        "ex2" => (AluKind::Ex2, HALVES),
        _ => (AluKind::Tanh, HALVES),
    };
    let mut op = AluOp::new(kind, d.ty(&[&[F32], others])?);
    d.require_word("approx")?;
    op.flags.approx = true;
    op.flags.ftz = d.take_if(kind != AluKind::Tanh && !matches!(op.ty, F16 | F16x2), "ftz");
    if kind == AluKind::Ex2 && matches!(op.ty, Bf16 | Bf16x2) && !op.flags.ftz {
        return Err(d.lacks(["ftz"].into_iter()));
    }
    d.finish_uniform(op, 1)
}

/// `abs` and `neg`.
pub fn sign(d: &mut Decoder) -> Decoded<()> {
    let kind = if d.opcode == "abs" { AluKind::Abs } else { AluKind::Neg };
    let mut op = AluOp::new(kind, d.ty(&[FULL, HALVES])?);
    op.flags.ftz = d.take_if(can_flush(op.ty), "ftz");
    d.finish_uniform(op, 1)
}

/// `min` and `max`.
pub fn extreme(d: &mut Decoder) -> Decoded<()> {
    let kind = if d.opcode == "min" { AluKind::Min } else { AluKind::Max };
    let mut op = AluOp::new(kind, d.ty(&[FULL, HALVES])?);
    let three = op.ty == F32 && d.operands_left() == 4;
    op.flags.three_sources = three;
    op.flags.ftz = d.take_if(can_flush(op.ty), "ftz");
    op.flags.nan = d.take_if(op.ty != F64, "NaN");
    op.flags.xorsign = d.take_if(op.ty != F64 && !three, "xorsign");
    op.flags.abs = d.take_if(three || op.flags.xorsign, "abs");
    if op.flags.xorsign && !op.flags.abs {
        return Err(d.lacks(["abs"].into_iter()));
    }
    d.finish_uniform(op, 2 + usize::from(three))
}

pub fn copy_sign(d: &mut Decoder) -> Decoded<()> {
    let ty = d.ty(&[FULL])?;
    d.finish_uniform(AluOp::new(AluKind::Copysign, ty), 2)
}

pub fn test(d: &mut Decoder) -> Decoded<()> {
    let class = d.require(&[
        ("finite", FloatClass::Finite),
        ("infinite", FloatClass::Infinite),
        ("number", FloatClass::Number),
        ("notanumber", FloatClass::NotANumber),
        ("normal", FloatClass::Normal),
        ("subnormal", FloatClass::Subnormal),
    ])?;
    let ty = d.ty(&[FULL])?;
    d.finish(Op::alu(AluKind::Testp(class), ty), Pred, &[ty])
}
