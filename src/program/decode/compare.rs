//! Comparisons and selections.

use super::Decoded;
use super::decoder::Decoder;
use super::float::can_flush;
use super::types::{BITS, HALVES, WORDS};
use crate::arith::Compare::{self, *};
use crate::arith::Type::{self, *};
use crate::arith::{AluKind, AluOp, Logic};
use crate::program::Op;

pub const LOGIC: [(&str, Logic); 3] = [("and", Logic::And), ("or", Logic::Or), ("xor", Logic::Xor)];

/// In an order such that each kind of type takes one stretch of it.
#[rustfmt::skip]
pub const COMPARES: [(&str, Compare); 18] = [
    ("lo", Lt), ("ls", Le), ("hi", Gt), ("hs", Ge),
    ("eq", Eq), ("ne", Ne), ("lt", Lt), ("le", Le), ("gt", Gt), ("ge", Ge),
    ("equ", Equ), ("neu", Neu), ("ltu", Ltu), ("leu", Leu), ("gtu", Gtu), ("geu", Geu),
    ("num", Num), ("nan", Nan),
];
/// The stretch for integers with a sign.
pub const ORDERED: std::ops::Range<usize> = 4..10;

fn comparison(d: &mut Decoder, ty: Type) -> Decoded<(Compare, Option<Logic>)> {
    let allowed = match ty {
        _ if ty.is_float() => 4..18,
        _ if ty.is_signed() => ORDERED,
        _ if BITS.contains(&ty) => 4..6,
        _ => 0..10,
    };
    Ok((d.require(&COMPARES[allowed])?, d.choose(&LOGIC)))
}

pub fn set_predicate(d: &mut Decoder) -> Decoded<()> {
    let ty = d.ty(&[WORDS, HALVES])?;
    let (compare, logic) = comparison(d, ty)?;
    let mut op = AluOp::new(AluKind::Setp(compare, logic), ty);
    op.flags.ftz = d.take_if(can_flush(ty), "ftz");
    let results = d.result_and_predicate(Pred)?;
    let sources = d.sources(&[ty, ty, Pred][..2 + usize::from(logic.is_some())])?;
    d.emit(Op::Alu(op), &results, &sources)
}

pub fn set(d: &mut Decoder) -> Decoded<()> {
    let ty = d.ty(&[&[U32, S32, F32, U16, S16], HALVES])?;
    let from = d.ty(match ty {
        U32 | S32 => &[WORDS, HALVES],
        F32 => &[WORDS],
        U16 | S16 => &[&[F16, Bf16]],
        F16 => &[WORDS, &[F16]],
        Bf16 => &[WORDS, &[F16, Bf16]],
        F16x2 => &[&[F16x2]],
        _ => &[&[Bf16x2]],
    })?;
    let (compare, logic) = comparison(d, from)?;
    let mut op = AluOp::new(AluKind::Set { compare, logic, from }, ty);
    op.flags.ftz = d.take_if(can_flush(from), "ftz");
    d.finish(Op::Alu(op), ty, &[from, from, Pred][..2 + usize::from(logic.is_some())])
}

/// `selp` and `slct`.
pub fn select(d: &mut Decoder) -> Decoded<()> {
    let ty = d.ty(&[WORDS])?;
    if d.opcode == "selp" {
        return d.finish(Op::alu(AluKind::Selp, ty), ty, &[ty, ty, Pred]);
    }
    let selector = d.ty(&[&[S32, F32]])?;
    let mut op = AluOp::new(AluKind::Slct { selector }, ty);
    op.flags.ftz = d.take_if(selector == F32, "ftz");
    d.finish(Op::Alu(op), ty, &[ty, ty, selector])
}
