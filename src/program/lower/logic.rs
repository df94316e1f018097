//! Fuses logic: a compare into the `and` or `or` of its result, and bitwise operations on up to
//! three values into one truth table.

use smallvec::SmallVec;

use super::build::whole;
use super::definitions::Definitions;
use crate::arith::{self, AluKind, AluOp, Compare, Logic, Type};
use crate::program::{Inst, Op, Operand, RegFile};

/// The truth tables of the first, second and third source.
const COLUMNS: [u64; 3] = [0xf0, 0xcc, 0xaa];

pub fn fuse(inst: &mut Inst, known: &Definitions) {
    if let Some(op) = bitwise(inst) {
        if let Some((compare, sources)) = compare_with_logic(op, &inst.sources, known) {
            inst.recompute(compare, &sources);
        } else if let Some((table, sources)) = one_table(op, &inst.sources, known) {
            inst.recompute(AluOp::new(AluKind::Lop3(table), op.ty), &sources);
        }
    }
}

/// Its operation, if that is logic on predicates or on 32 bits.
fn bitwise(inst: &Inst) -> Option<AluOp> {
    use AluKind::{And, Lop3, Not, Or, Xor};
    let (&Op::Alu(op), &[result]) = (&inst.op, &inst.results[..]) else { return None };
    let fits = result.file != RegFile::Wide && op.ty == whole(result.file);
    (fits && matches!(op.kind, And | Or | Xor | Not | Lop3(_))).then_some(op)
}

fn compare_with_logic(
    op: AluOp,
    sources: &[Operand],
    known: &Definitions,
) -> Option<(AluOp, [Operand; 3])> {
    let &[p, q] = sources else { return None };
    let logic = match (op.kind, op.ty) {
        (AluKind::And, Type::Pred) => Logic::And,
        (AluKind::Or, Type::Pred) => Logic::Or,
        (AluKind::Xor, Type::Pred) => Logic::Xor,
        _ => return None,
    };
    [(q, p), (p, q)].into_iter().find_map(|(tested, other)| {
        let inner = known.of(tested.reg()?).filter(|_| known.is_read_once(tested))?;
        let (&Op::Alu(setp), &[a, b]) = (&inner.op, &inner.sources[..]) else { return None };
        let AluKind::Setp(mut compare, None) = setp.kind else { return None };
        if matches!(tested, Operand::Not(_)) {
            compare = opposite(compare, setp.ty);
        }
        Some((AluOp { kind: AluKind::Setp(compare, Some(logic)), ..setp }, [a, b, other]))
    })
}

/// The comparison that holds exactly when `compare` does not.
pub fn opposite(compare: Compare, ty: Type) -> Compare {
    use Compare::*;
    let pairs: &[_] = if ty.is_float() {
        &[(Eq, Neu), (Ne, Equ), (Lt, Geu), (Le, Gtu), (Gt, Leu), (Ge, Ltu), (Num, Nan)]
    } else {
        &[(Eq, Ne), (Lt, Ge), (Le, Gt)]
    };
    let mut both_ways = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    both_ways.find(|pair| pair.0 == compare).map_or(compare, |pair| pair.1)
}

fn one_table(op: AluOp, sources: &[Operand], known: &Definitions) -> Option<(u8, [Operand; 3])> {
    let apply = |op: AluOp, columns| arith::evaluate(&AluOp::new(op.kind, Type::B32), columns)[0];
    sources.iter().find_map(|&absorbed| {
        let Operand::Reg(reg) = absorbed else { return None };
        let inner = known.of(reg).filter(|_| known.is_read_once(absorbed))?;
        let inner_op = bitwise(inner).filter(|inner| inner.ty == op.ty)?;
        let mut leaves: SmallVec<[Operand; 3]> = SmallVec::new();
        let mut column = |leaf: Operand| {
            let place = leaves.iter().position(|&known| known == leaf).unwrap_or_else(|| {
                leaves.push(leaf);
                leaves.len() - 1
            });
            COLUMNS.get(place).copied()
        };
        let (mut inner_columns, mut columns) = ([0; 4], [0; 4]);
        for (slot, &leaf) in inner_columns.iter_mut().zip(&inner.sources) {
            *slot = column(leaf)?;
        }
        for (slot, &leaf) in columns.iter_mut().zip(sources) {
            *slot = if leaf == absorbed { apply(inner_op, inner_columns) } else { column(leaf)? };
        }
        // The machine takes one constant, so a second would cost the instruction that was saved.
        let constants =
            leaves.iter().filter(|&&leaf| leaf.reg().is_none() && leaf != Operand::Imm(0));
        let leaf = |place: usize| leaves.get(place).copied().unwrap_or(Operand::Imm(0));
        (constants.count() < 2).then(|| (apply(op, columns) as u8, [0, 1, 2].map(leaf)))
    })
}
