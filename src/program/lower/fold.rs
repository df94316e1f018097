//! Constant folding, and the identities of integer and predicate arithmetic.

use smallvec::{SmallVec, smallvec};

use super::build::{Integer, signed, whole};
use super::definitions::Definitions;
use crate::arith::{self, AluKind, AluOp, Product, Type};
use crate::program::{Inst, Op, Operand};

type Simpler = (AluKind, SmallVec<[Operand; 4]>);

pub fn simplify(inst: &mut Inst, known: &Definitions) {
    use AluKind::{Add, And, Mad, Mul, Or, Xor};
    while let (&Op::Alu(op), &[result]) = (&inst.op, &inst.results[..])
        && op.kind != AluKind::Mov
    {
        if let Some(value) = constant(&op, &inst.sources) {
            return inst.become_copy(Operand::Imm(whole(result.file).extend(value)));
        }
        if !op.ty.is_float()
            && matches!(op.kind, Add | Mul(_) | Mad(_) | And | Or | Xor)
            && matches!(inst.sources[0], Operand::Imm(_))
        {
            inst.sources.swap(0, 1);
        }
        let simpler = match inst.as_integer() {
            Some(integer) => integer_identity(integer, known),
            None => predicate_identity(&op, &inst.sources, known),
        };
        match simpler {
            Some((AluKind::Mov, sources)) => inst.become_copy(sources[0]),
            // The sum of a widening multiply-add has the width of its result.
            Some((Add, sources)) if op.kind == Mad(Product::Wide) => {
                inst.recompute(AluOp::new(Add, Type::S64), &sources);
            }
            Some((kind, sources)) => inst.recompute(AluOp { kind, ..op }, &sources),
            None => return,
        }
    }
}

fn constant(op: &AluOp, sources: &[Operand]) -> Option<u64> {
    let mut values = [0; 4];
    for (value, source) in values.iter_mut().zip(sources) {
        let &Operand::Imm(bits) = source else { return None };
        *value = bits;
    }
    Some(arith::evaluate(op, values)[0])
}

fn copy(source: Operand) -> Option<Simpler> {
    Some((AluKind::Mov, smallvec![source]))
}

fn integer_identity(op: Integer, known: &Definitions) -> Option<Simpler> {
    use AluKind::*;
    use Operand::{Imm, Variable};
    let is = |value: u64, number: i64| signed(value, op.ty.bits()) == number;
    let add = |a: Operand, b: u64| Some((Add, smallvec![a, Imm(signed(b, op.bits) as u64)]));
    match (op.kind, op.sources) {
        (Add | Or | Xor | Shl | Shr, &[a, Imm(b)]) if is(b, 0) => copy(a),
        (Mul(_) | And, &[_, Imm(b)]) if is(b, 0) => copy(Imm(0)),
        (Mul(Product::Low), &[a, Imm(b)]) if is(b, 1) => copy(a),
        (And, &[a, Imm(b)]) if is(b, -1) => copy(a),
        (Sub, &[a, Imm(b)]) => add(a, b.wrapping_neg()),
        (Add, &[Variable { index, offset }, Imm(b)]) if op.bits == 64 => {
            copy(Variable { index, offset: offset.wrapping_add(b as i64) })
        }
        (Add, &[a, Imm(b)]) => match known.integer(a, op.bits)? {
            Integer { kind: Add, sources: &[inner, Imm(c)], .. } => add(inner, b.wrapping_add(c)),
            _ => None,
        },
        (Mad(part), &[a, b, Imm(0)]) => Some((Mul(part), smallvec![a, b])),
        (Mad(_), &[_, Imm(b), c]) if is(b, 0) => copy(c),
        (Mad(Product::Low), &[Imm(a), Imm(b), c]) => add(c, a.wrapping_mul(b)),
        (Mad(Product::Low), &[a, Imm(b), c]) if is(b, 1) => Some((Add, smallvec![a, c])),
        (Mad(Product::Wide), &[Imm(a), Imm(b), c]) => {
            add(c, op.ty.extend(a).wrapping_mul(op.ty.extend(b)))
        }
        (ShiftAdd, &[Imm(a), Imm(shift @ ..32), c]) => add(c, a << shift),
        (Add3, &[Imm(a), Imm(b), c] | &[Imm(a), c, Imm(b)] | &[c, Imm(a), Imm(b)]) => {
            add(c, a.wrapping_add(b))
        }
        (Add3, &[Imm(0), a, b] | &[a, Imm(0), b] | &[a, b, Imm(0)]) => Some((Add, smallvec![a, b])),
        (Selp, &[a, b, Imm(chosen)]) => copy(if chosen & 1 == 1 { a } else { b }),
        (Cvt { from }, &[a]) if !from.is_float() && from.bits() >= op.bits => {
            match known.integer(a, from.bits()) {
                _ if from.bits() == op.bits => copy(a),
                // Narrowing undoes widening.
                Some(Integer { kind: Cvt { from }, sources: &[narrow], .. })
                    if !from.is_float() && from.bits() == op.bits =>
                {
                    copy(narrow)
                }
                _ => None,
            }
        }
        _ => None,
    }
}

fn predicate_identity(op: &AluOp, sources: &[Operand], known: &Definitions) -> Option<Simpler> {
    use Operand::Imm;
    // What `op` gives for both values of the one predicate that it depends on.
    let (pred, [if_false, if_true]) = match (op.kind, sources) {
        (AluKind::And | AluKind::Or | AluKind::Xor, &[a, Imm(b)]) if op.ty == Type::Pred => {
            (a, [0, 1].map(|a| arith::evaluate(op, [a, b, 0, 0])[0]))
        }
        (AluKind::Setp(_, None), &[a, Imm(b)]) => {
            let select = known.of(a.reg()?)?;
            let (Op::Alu(selp), &[Imm(yes), Imm(no), pred]) = (&select.op, &select.sources[..])
            else {
                return None;
            };
            if selp.kind != AluKind::Selp || selp.ty.bits() != op.ty.bits() {
                return None;
            }
            (pred, [no, yes].map(|a| arith::evaluate(op, [a, b, 0, 0])[0]))
        }
        _ => return None,
    };
    copy(match (if_false, if_true) {
        (0, 1) => pred,
        (1, 0) => pred.negated(),
        _ => Imm(if_true),
    })
}
