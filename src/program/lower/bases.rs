//! Gives the accesses of a block one base where their addresses differ by a constant, however they
//! were computed. In an unrolled loop, `(row + 1) * 4 + tile` is `row * 4 + tile` with an offset.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::addresses::OFFSETS;
use super::alignment::MOST_ZEROS;
use super::build::{Integer, signed, whole};
use super::definitions::{self, Definitions};
use crate::arith::{AluKind, Product};
use crate::program::{Function, Op, Operand, Reg};

/// How many instructions back an address is followed.
const DEPTH: u32 = 4;

/// Operands with their factors.
type Terms = SmallVec<[(Operand, u64); 4]>;

pub fn share(function: &mut Function) {
    let mut bases: HashMap<Terms, Reg> = HashMap::new();
    definitions::rewrite(function, |inst, known| {
        if let Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) = &mut inst.op
            && let Operand::Reg(base) = inst.sources[0]
            && known.is_recent(base)
        {
            let sum = Sum::of(base, known);
            let earlier = bases.entry(sum.terms.clone()).or_insert(base);
            let offset =
                sum.distance_from(*earlier, known).map(|far| access.offset.wrapping_add(far));
            match offset.filter(|offset| *earlier != base && OFFSETS.contains(offset)) {
                Some(offset) => (inst.sources[0], access.offset) = (Operand::Reg(*earlier), offset),
                None => *earlier = base,
            }
        }
        true
    });
}

/// A value as multiples of others and a constant, in arithmetic that wraps at `bits`.
struct Sum {
    terms: Terms,
    constant: u64,
    bits: u32,
}

impl Sum {
    fn of(reg: Reg, known: &Definitions) -> Self {
        let mut sum = Self { terms: Terms::new(), constant: 0, bits: whole(reg.file).bits() };
        sum.add(Operand::Reg(reg), 1, DEPTH, known);
        sum
    }

    fn add(&mut self, operand: Operand, factor: u64, depth: u32, known: &Definitions) {
        use AluKind::{Add, Add3, Mad, Mul, ShiftAdd, Shl, Sub};
        use Operand::Imm;
        let inner = known.integer(operand, self.bits).filter(|_| depth > 0);
        let parts: &[(Operand, u64)] =
            match inner.map(|Integer { kind, sources, .. }| (kind, sources)) {
                Some((Add, &[a, b])) => &[(a, 1), (b, 1)],
                Some((Sub, &[a, b])) => &[(a, 1), (b, u64::MAX)],
                Some((Add3, &[a, b, c])) => &[(a, 1), (b, 1), (c, 1)],
                Some((Shl, &[a, Imm(shift @ ..32)])) => &[(a, 1 << shift)],
                Some((ShiftAdd, &[a, Imm(shift @ ..32), c])) => &[(a, 1 << shift), (c, 1)],
                Some((Mul(Product::Low), &[a, Imm(b)])) => &[(a, b)],
                Some((Mad(Product::Low), &[a, Imm(b), c])) => &[(a, b), (c, 1)],
                _ => return self.add_term(operand, factor),
            };
        for &(part, times) in parts {
            self.add(part, factor.wrapping_mul(times), depth - 1, known);
        }
    }

    fn add_term(&mut self, operand: Operand, factor: u64) {
        match operand {
            Operand::Imm(value) => {
                self.constant = self.constant.wrapping_add(value.wrapping_mul(factor));
            }
            _ => self.terms.push((operand, factor)),
        }
    }

    /// What to add to `other` to get this, if that is a constant and `other` is as well aligned.
    fn distance_from(&self, other: Reg, known: &Definitions) -> Option<i64> {
        let other = known.is_recent(other).then(|| Self::of(other, known))?;
        let zeros = |sum: &Self| sum.constant.trailing_zeros().min(MOST_ZEROS);
        (other.terms == self.terms && other.bits == self.bits && zeros(&other) >= zeros(self))
            .then(|| signed(self.constant.wrapping_sub(other.constant), self.bits))
    }
}
