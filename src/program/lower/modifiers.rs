//! Removes the instructions that the machine has as part of an operand: a negation or absolute
//! value, a half of a 64-bit register or a pair as one, and the scale of a shared address.

use super::Architecture;
use super::addresses::OFFSETS;
use super::build::{Integer, signed};
use super::definitions::{self, Definitions};
use crate::arith::{AluKind, AluOp, Product, Type};
use crate::program::{Change, Function, Inst, Modifier, Op, Operand, RegFile, Space};

/// To run after every pass that asks what an instruction computes.
pub fn absorb(function: &mut Function, architecture: Architecture) {
    definitions::rewrite(function, |inst, known| {
        if architecture.scales_shared_addresses() {
            absorb_scale(inst, known);
        }
        for place in 0..inst.sources.len().min(Modifier::PLACES) {
            absorb_signs(inst, place, known);
            absorb_halves(inst, place, known);
        }
        true
    });
}

/// The arithmetic behind a source, if that is near.
fn behind(source: Operand, known: &Definitions) -> Option<(AluOp, &Inst)> {
    let inner = known.of(source.reg().filter(|&reg| known.is_recent(reg))?)?;
    match inner.op {
        Op::Alu(op) => Some((op, inner)),
        _ => None,
    }
}

/// Makes source `place` the first of `inner`, as `inner` reads it and then with `change`.
fn take_over(inst: &mut Inst, place: usize, inner: &Inst, change: Change) {
    inst.sources[place] = inner.sources[0];
    let changes = inner.modifiers.iter().map(|modifier| modifier.change).chain([change]);
    inst.modifiers.extend(changes.map(|change| Modifier { place: place as u8, change }));
}

fn absorb_signs(inst: &mut Inst, place: usize, known: &Definitions) {
    // `-|x|` is as much as an operand can say.
    let is_simple = |inner: &Inst| {
        matches!(inner.modifiers[..], [] | [Modifier { change: Change::Sign(_), .. }])
    };
    if let Some((sign, inner)) = behind(inst.sources[place], known)
        && takes_sign(inst, &sign)
        && is_simple(inner)
    {
        take_over(inst, place, inner, Change::Sign(sign));
    }
}

fn takes_sign(inst: &Inst, sign: &AluOp) -> bool {
    use AluKind::*;
    let Op::Alu(op) = inst.op else { return false };
    match (sign.kind, op.kind) {
        (Neg, Add | Add3) if !sign.ty.is_float() => {
            sign.ty == Type::S32 && op.ty.bits() == 32 && !op.ty.is_float()
        }
        _ if !sign.ty.is_float() || !matches!(sign.kind, Neg | Abs) => false,
        (_, Cvt { from } | Set { from, .. }) => from == sign.ty,
        (_, Add | Sub | Mul(_) | Fma | Min | Max | Setp(..) | Neg | Abs | Div) => op.ty == sign.ty,
        (_, Rcp | Sqrt | Rsqrt | Sin | Cos | Lg2 | Ex2 | Tanh) => op.ty == sign.ty,
        _ => false,
    }
}

fn absorb_halves(inst: &mut Inst, place: usize, known: &Definitions) {
    let takes_half = match inst.op {
        Op::Alu(_) => true,
        Op::Store(_) => place > 0,
        Op::Collective(collective) => collective.is_shuffle() && place == 0,
        _ => false,
    };
    let is_changed = inst.modifiers.iter().any(|modifier| usize::from(modifier.place) == place);
    let source = inst.sources[place];
    let Some((op, inner)) = behind(source, known) else { return };
    if !takes_half || is_changed || !inner.modifiers.is_empty() {
        return;
    }
    let is_narrow = source.reg().is_some_and(|reg| reg.file == RegFile::Narrow);
    match (op.kind, &inner.sources[..]) {
        (AluKind::Unpack(2), [Operand::Reg(_)]) if inner.as_halves().is_some() => {
            let high = source != Operand::Reg(inner.results[0]);
            take_over(inst, place, inner, Change::Half { high });
        }
        (AluKind::Cvt { from: Type::U64 | Type::S64 }, [Operand::Reg(_)])
            if is_narrow && inner.as_integer().is_some() =>
        {
            take_over(inst, place, inner, Change::Half { high: false });
        }
        (AluKind::Pack(2), &[Operand::Reg(_), high @ Operand::Reg(_)])
            if op.ty.bits() == 64 && matches!(inst.op, Op::Alu(_)) =>
        {
            take_over(inst, place, inner, Change::Pair { high: inst.sources.len() as u8 });
            inst.sources.push(high);
        }
        _ => {}
    }
}

fn absorb_scale(inst: &mut Inst, known: &Definitions) {
    use AluKind::{Mad, Mul, ShiftAdd, Shl};
    use Operand::{Imm, Reg};
    let (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access)) = &mut inst.op else {
        return;
    };
    let is_plain = |base: Operand| known.of(base.reg()?).filter(|inner| inner.modifiers.is_empty());
    let Some(Integer { kind, bits: 32, sources, .. }) =
        is_plain(inst.sources[0]).and_then(Inst::as_integer)
    else {
        return;
    };
    let (index, scale, added) = match (kind, sources) {
        (Shl, &[Reg(index), Imm(shift @ ..32)]) => (index, 1 << shift, 0),
        (ShiftAdd, &[Reg(index), Imm(shift @ ..32), Imm(added)]) => (index, 1 << shift, added),
        (Mul(Product::Low), &[Reg(index), Imm(scale)]) => (index, scale, 0),
        (Mad(Product::Low), &[Reg(index), Imm(scale), Imm(added)]) => (index, scale, added),
        _ => return,
    };
    let offset = access.offset.wrapping_add(signed(added, 32));
    if access.space == Space::Shared && matches!(scale, 4 | 8 | 16) && OFFSETS.contains(&offset) {
        (inst.sources[0], access.offset) = (Reg(index), offset);
        inst.modifiers.push(Modifier { place: 0, change: Change::Scale(scale as u8) });
    }
}
