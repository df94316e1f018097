//! Integer arithmetic, done on exact numbers and then cut to the type.

use super::{AluKind, AluOp, Product, Type};

/// The nearest number to `value` that has `bits` bits.
pub(super) fn saturate(value: i128, bits: u32, signed: bool) -> i128 {
    if signed {
        value.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    } else {
        value.clamp(0, (1 << bits) - 1)
    }
}

pub(super) fn evaluate(op: &AluOp, ty: Type, sources: [u64; 4]) -> u64 {
    use AluKind::*;
    let result_type = match op.kind {
        Mul(Product::Wide) | Mad(Product::Wide) => doubled(ty),
        _ => ty,
    };
    let (a, b, c) = (ty.number(sources[0]), ty.number(sources[1]), result_type.number(sources[2]));
    let mut exact = match op.kind {
        Add => a + b,
        Sub => a - b,
        Neg => -a,
        Abs => a.abs(),
        // The manual leaves division by zero open; the code that ptxas emits gives all ones.
        Div => a.checked_div(b).unwrap_or(-1),
        Rem => a.checked_rem(b).unwrap_or(-1),
        Sad => (a - b).abs() + c,
        Min => a.min(b),
        Max => a.max(b),
        Mul(part) => product(ty, part, a, b),
        Mad(part) => product(ty, part, a, b).wrapping_add(c),
        Mul24(part) => product24(ty, part, a, b),
        Mad24(part) => product24(ty, part, a, b) + c,
        kind => unreachable!("{kind:?} is not integer arithmetic"),
    };
    if op.flags.relu {
        exact = exact.max(0);
    }
    if op.flags.sat {
        exact = saturate(exact, ty.bits(), ty.is_signed());
    }
    result_type.extend(exact as u64)
}

fn doubled(ty: Type) -> Type {
    match ty {
        Type::S16 => Type::S32,
        Type::U16 => Type::U32,
        Type::S32 => Type::S64,
        _ => Type::U64,
    }
}

fn product(ty: Type, part: Product, a: i128, b: i128) -> i128 {
    // Only the product of two `u64`s can wrap, and the bits that are kept are right even then.
    let whole = a.wrapping_mul(b);
    if part == Product::High { whole >> ty.bits() } else { whole }
}

fn product24(ty: Type, part: Product, a: i128, b: i128) -> i128 {
    let low24 = |value: i128| ty.number((value as u64) << 8) >> 8;
    let whole = low24(a) * low24(b);
    if part == Product::High { whole >> 16 } else { whole }
}

/// The sum or difference, and the carry out of it.
pub(super) fn with_carry(op: &AluOp, [a, b, c, d]: [u64; 4]) -> [u64; 4] {
    let ty = op.ty;
    let unsigned = |bits: u64| i128::from(ty.truncate(bits));
    let exact = match op.kind {
        AluKind::MadCarry(part) => {
            let product = product(ty, part, ty.number(a), ty.number(b));
            unsigned(product as u64) + unsigned(c) + i128::from(d & 1)
        }
        AluKind::SubCarry => unsigned(a) + unsigned(!b) + i128::from(c & 1),
        _ => unsigned(a) + unsigned(b) + i128::from(c & 1),
    };
    [ty.extend(exact as u64), u64::from(exact >> ty.bits() != 0), 0, 0]
}

/// `c` plus the products of the `terms` parts of `a` with the low bytes of `b`.
pub(super) fn dot_product([a_type, b_type]: [Type; 2], terms: u32, [a, b, c]: [u64; 3]) -> u64 {
    let part = |ty: Type, word: u64, bits: u32, index: u32| {
        ty.number(word << (32 - bits * (index + 1))) >> (32 - bits)
    };
    let sum: i128 =
        (0..terms).map(|i| part(a_type, a, 32 / terms, i) * part(b_type, b, 8, i)).sum();
    let result_type = if a_type.is_signed() { a_type } else { b_type };
    result_type.extend((sum as u64).wrapping_add(c))
}
