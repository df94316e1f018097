//! `cvt` and `cvt.pack`.

use super::Decoded;
use super::decoder::{Decoder, ROUNDINGS};
use super::operands::{Fit, Operands};
use super::special::{self, Reading};
use super::types::INTEGERS;
use crate::arith::Type::{self, *};
use crate::arith::{AluKind, AluOp, Rounding};
use crate::program::{Op, Operand};
use crate::ptx::Value;

const SCALARS: &[Type] = &[U8, S8, F16, Bf16, F32, F64];
/// Two factors of one, in ue8m0.
const UNSCALED: Operand = Operand::Imm(0x7f7f);
const TO_WHOLE: [(&str, Rounding); 4] = [
    ("rni", Rounding::NearestEven),
    ("rzi", Rounding::Zero),
    ("rmi", Rounding::Down),
    ("rpi", Rounding::Up),
];

pub fn convert(d: &mut Decoder) -> Decoded<()> {
    if d.take("pack") {
        return pack(d);
    }
    let to = d.ty(&[INTEGERS, SCALARS, &[F16x2, Bf16x2, Tf32, E4m3x2, E5m2x2]])?;
    let from = d.ty(match to {
        F16x2 | Bf16x2 => &[&[F32, E4m3x2, E5m2x2]],
        Tf32 => &[&[F32]],
        E4m3x2 | E5m2x2 => &[&[F32, F16x2, Bf16x2]],
        _ => &[INTEGERS, SCALARS],
    })?;
    let mut op = AluOp::new(AluKind::Cvt { from }, to);
    let is_pair = matches!(to, F16x2 | Bf16x2 | E4m3x2 | E5m2x2);
    if is_pair || to == Tf32 {
        packed_modifiers(d, &mut op, from)?;
    } else {
        scalar_modifiers(d, &mut op, from)?;
    }
    let can_scale = to == Bf16x2 && from != F32;
    let is_scaled = d.take_if(can_scale, "scaled::n2::ue8m0");
    let result = d.operand(|body, value| body.result(value, to, Fit::Wider))?;
    if !to.is_float()
        && !op.flags.sat
        && to.bits() >= 32
        && from == U32
        && let Some(&Value::Name { name, selector, offset: 0 }) = d.peek(0)
        && let Some((Reading::Register(special), 32)) = special::named(name, selector)
        && selector.is_some()
    {
        // Widening an index changes nothing, so the read is the whole instruction.
        d.operand(|_, _| Ok(()))?;
        return d.emit(Op::Special(special), &[result], &[]);
    }
    let count = if is_pair && from == F32 { 2 } else { 1 };
    let sources = (0..count).map(|_| d.operand(|body, value| body.source(value, from, Fit::Wider)));
    let mut sources = sources.collect::<Decoded<Operands>>()?;
    if can_scale {
        sources.push(if is_scaled { d.source(B16)? } else { UNSCALED });
    }
    d.emit(Op::Alu(op), &[result], &sources)
}

fn scalar_modifiers(d: &mut Decoder, op: &mut AluOp, from: Type) -> Decoded<()> {
    let to = op.ty;
    match (from.is_float(), to.is_float()) {
        (false, false) => {}
        (false, true) => op.rounding = Some(d.require(&ROUNDINGS)?),
        (true, false) => op.rounding = Some(d.require(&TO_WHOLE)?),
        _ if to == from => op.rounding = d.choose(&TO_WHOLE),
        _ if to.bits() < from.bits() => op.rounding = Some(d.require(&ROUNDINGS)?),
        _ if to == Bf16 || from == Bf16 => op.rounding = d.choose(&ROUNDINGS),
        _ => {}
    }
    op.flags.integral = op.rounding.is_some() && from.is_float() && (to == from || !to.is_float());
    let limits = from == F32
        && matches!(to, F16 | Bf16)
        && matches!(op.rounding, Some(Rounding::NearestEven | Rounding::Zero));
    op.flags.relu = d.take_if(limits, "relu");
    op.flags.satfinite = d.take_if(limits, "satfinite");
    let plain = !op.flags.relu && !op.flags.satfinite;
    op.flags.ftz = d.take_if(plain && (from == F32 || to == F32), "ftz");
    op.flags.sat = d.take_if(plain && to != Bf16 && from != Bf16, "sat");
    Ok(())
}

fn packed_modifiers(d: &mut Decoder, op: &mut AluOp, from: Type) -> Decoded<()> {
    let is_byte = |ty| matches!(ty, E4m3x2 | E5m2x2);
    let roundings = [ROUNDINGS[0], ROUNDINGS[1], ("rna", Rounding::NearestAway)];
    let allowed = match op.ty {
        Tf32 => 3,
        to if is_byte(to) || is_byte(from) => 1,
        _ => 2,
    };
    op.rounding = Some(d.require(&roundings[..allowed])?);
    op.flags.relu = d.take_if(op.rounding != Some(Rounding::NearestAway), "relu");
    op.flags.satfinite = d.take_if(!is_byte(from) || op.ty == Bf16x2, "satfinite");
    if is_byte(op.ty) && !op.flags.satfinite {
        return Err(d.lacks(["satfinite"].into_iter()));
    }
    Ok(())
}

fn pack(d: &mut Decoder) -> Decoded<()> {
    d.require_word("sat")?;
    let (bits, signed) = d.require(&[
        ("u16", (16, false)),
        ("s16", (16, true)),
        ("u8", (8, false)),
        ("s8", (8, true)),
        ("u4", (4, false)),
        ("s4", (4, true)),
        ("u2", (2, false)),
        ("s2", (2, true)),
    ])?;
    d.ty(&[&[S32]])?;
    let has_rest = bits < 16;
    if has_rest {
        d.ty(&[&[B32]])?;
    }
    let result = d.result(U32)?;
    let mut sources = d.sources(&[S32; 3][..2 + usize::from(has_rest)])?;
    sources.resize(3, Operand::Imm(0));
    d.emit(Op::alu(AluKind::CvtPack { bits, signed }, U32), &[result], &sources)
}
