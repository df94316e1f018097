//! Comparisons and tests.

use std::cmp::Ordering::{Equal, Greater, Less};

use super::format::Format;
use super::{AluOp, Compare, FloatClass, Logic, Rounding, Type};

/// Whether `compare` holds between two scalars.
pub(super) fn holds(compare: Compare, ty: Type, ftz: bool, a: u64, b: u64) -> bool {
    use Compare::*;
    let order = if ty.is_float() {
        let format = Format::of(ty);
        let value = |bits| format.decode(format.flush(ftz, bits));
        value(a).partial_cmp(&value(b))
    } else {
        Some(ty.number(a).cmp(&ty.number(b)))
    };
    match order {
        Some(Less) => matches!(compare, Ne | Lt | Le | Neu | Ltu | Leu | Num),
        Some(Equal) => matches!(compare, Eq | Le | Ge | Equ | Leu | Geu | Num),
        Some(Greater) => matches!(compare, Ne | Gt | Ge | Neu | Gtu | Geu | Num),
        None => matches!(compare, Equ | Neu | Ltu | Leu | Gtu | Geu | Nan),
    }
}

impl Logic {
    pub(crate) fn apply(self, a: bool, b: bool) -> bool {
        match self {
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}

/// The outcomes for the low and high halves of a pair, or for a scalar and its opposite.
fn outcomes(
    compare: Compare,
    logic: Option<Logic>,
    ty: Type,
    ftz: bool,
    sources: [u64; 4],
) -> [bool; 2] {
    let [a, b, c, _] = sources;
    let first = holds(compare, ty.half().unwrap_or(ty), ftz, a, b);
    let second = match ty.half() {
        Some(half) => holds(compare, half, ftz, a >> half.bits(), b >> half.bits()),
        None => !first,
    };
    [first, second].map(|outcome| logic.map_or(outcome, |logic| logic.apply(outcome, c & 1 == 1)))
}

pub(super) fn setp(
    op: &AluOp,
    compare: Compare,
    logic: Option<Logic>,
    sources: [u64; 4],
) -> [u64; 4] {
    let [p, q] = outcomes(compare, logic, op.ty, op.flags.ftz, sources);
    [p.into(), q.into(), 0, 0]
}

pub(super) fn set(
    op: &AluOp,
    compare: Compare,
    logic: Option<Logic>,
    from: Type,
    sources: [u64; 4],
) -> u64 {
    let truth = match op.ty {
        ty if ty.is_float() => Format::of(ty).encode(1.0, Rounding::NearestEven),
        _ => u64::MAX,
    };
    let [low, high] = outcomes(compare, logic, from, op.flags.ftz, sources)
        .map(|outcome| if outcome { truth } else { 0 });
    op.ty.extend(if from.half().is_some() { high << 16 | low & 0xffff } else { low })
}

pub(super) fn is_in_class(class: FloatClass, ty: Type, bits: u64) -> bool {
    let format = Format::of(ty);
    let value = format.decode(bits);
    match class {
        FloatClass::Finite => value.is_finite(),
        FloatClass::Infinite => value.is_infinite(),
        FloatClass::Number => !value.is_nan(),
        FloatClass::NotANumber => value.is_nan(),
        // PTX counts zero as normal.
        FloatClass::Normal => value.is_finite() && !format.is_subnormal(bits),
        FloatClass::Subnormal => format.is_subnormal(bits),
    }
}
