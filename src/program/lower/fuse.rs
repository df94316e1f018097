//! Fuses a multiply, shift, widening or add into the add that follows it.

use super::build::{Integer, integer_type};
use super::definitions::Definitions;
use crate::arith::{AluKind, AluOp, Product, Type};
use crate::program::{Inst, Operand};

pub fn arithmetic(inst: &mut Inst, known: &Definitions) {
    let Some(Integer { kind, ty, bits, sources: &[a, b] }) = inst.as_integer() else { return };
    let fused = match (kind, b) {
        (AluKind::Add, _) => {
            let either = [(a, b), (b, a)].into_iter();
            let mut choices = either.filter_map(|(term, rest)| fused_add(term, rest, bits, known));
            // A widening alone saves less than a multiply does.
            let first = choices.next();
            choices
                .next()
                .filter(|_| first.is_some_and(|(_, sources)| sources[1] == Operand::Imm(1)))
                .or(first)
        }
        (AluKind::Sub, _) if known.is_read_once(b) => match known.integer(b, bits) {
            Some(Integer {
                kind: AluKind::Mul(Product::Low),
                sources: &[x, Operand::Imm(y)],
                ..
            }) => {
                let negated = Operand::Imm(y.wrapping_neg());
                Some((AluOp::new(AluKind::Mad(Product::Low), ty), [x, negated, a]))
            }
            _ => None,
        },
        (AluKind::Shl, Operand::Imm(shift @ ..31)) if bits == 64 => {
            if let Some((narrow, ty)) = widened(a, known) {
                let multiply = AluOp::new(AluKind::Mul(Product::Wide), ty);
                inst.recompute(multiply, &[narrow, Operand::Imm(1 << shift)]);
            }
            None
        }
        _ => None,
    };
    if let Some((op, sources)) = fused {
        inst.recompute(op, &sources);
    }
}

fn fused_add(
    term: Operand,
    rest: Operand,
    bits: u32,
    known: &Definitions,
) -> Option<(AluOp, [Operand; 3])> {
    let inner = known.integer(term, bits)?;
    let mad = |part, ty, a, b| Some((AluOp::new(AluKind::Mad(part), ty), [a, b, rest]));
    match (inner.kind, inner.sources) {
        // These cost no more than the add alone, so they pay even when the term has other readers.
        (AluKind::Mul(Product::Wide), &[a, b]) => mad(Product::Wide, inner.ty, a, b),
        (AluKind::Shl, &[a, shift @ Operand::Imm(..32)]) => {
            Some((AluOp::new(AluKind::ShiftAdd, inner.ty), [a, shift, rest]))
        }
        (AluKind::Mul(part), &[a, b]) if known.is_read_once(term) => mad(part, inner.ty, a, b),
        (AluKind::Add, &[a, b]) if bits == 32 && known.is_read_once(term) => {
            Some((AluOp::new(AluKind::Add3, inner.ty), [a, b, rest]))
        }
        (AluKind::Cvt { .. }, _) if bits == 64 => {
            let (narrow, ty) = widened(term, known)?;
            mad(Product::Wide, ty, narrow, Operand::Imm(1))
        }
        _ => None,
    }
}

/// The 32-bit integer, and its type, that `operand` is the 64-bit form of.
fn widened(operand: Operand, known: &Definitions) -> Option<(Operand, Type)> {
    match known.integer(operand, 64)? {
        Integer { kind: AluKind::Cvt { from }, sources: &[narrow], .. }
            if matches!(from, Type::S32 | Type::U32) =>
        {
            Some((narrow, integer_type(32, from.is_signed())))
        }
        _ => None,
    }
}
