//! Routines for `f32` and `f64` arithmetic.

use super::routine::{Routine, routine};
use super::rows::Single;
use crate::arith::AluKind::*;
use crate::arith::{AluOp, Flags, Rounding, Type, approximate, with_f64_nan};

/// The lesser or greater of two floats, where a number wins over a NaN and -0 is less than +0.
macro_rules! extreme {
    ($float:ty, $a:ident $wins:tt $b:ident, $zeros:tt) => {{
        let of_equals = <$float>::from_bits($a.to_bits() $zeros $b.to_bits());
        let of_others = if ($a $wins $b) | $b.is_nan() { $a } else { $b };
        if $a == $b { of_equals } else { of_others }
    }};
}

macro_rules! single {
    ($op:expr, $f:ty) => {
        match $op.kind {
            Add => routine!(|a: $f, b: $f| -> $f { a + b }),
            Sub => routine!(|a: $f, b: $f| -> $f { a - b }),
            Mul(_) => routine!(|a: $f, b: $f| -> $f { a * b }),
            Fma => routine!(|a: $f, b: $f, c: $f| -> $f { a.mul_add(b, c) }),
            Div if $op.flags.approx => routine!(|a: $f, b: $f| -> $f {
                a / if b.abs() > (1u128 << 126) as f32 { f32::INFINITY.copysign(b) } else { b }
            }),
            Div => routine!(|a: $f, b: $f| -> $f { a / b }),
            Rcp => routine!(|a: $f| -> $f { 1.0 / a }),
            Sqrt => routine!(|a: $f| -> $f { a.sqrt() }),
            Rsqrt => routine!(|a: $f| -> $f { (1.0 / f64::from(a).sqrt()) as f32 }),
            Min => routine!(|a: $f, b: $f| -> $f { extreme!(f32, a < b, |) }),
            Max => routine!(|a: $f, b: $f| -> $f { extreme!(f32, a > b, &) }),
            Neg => routine!(|a: u32| -> u32 { <$f>::flush(a) ^ 1 << 31 }),
            Abs => routine!(|a: u32| -> u32 { <$f>::flush(a) & !(1 << 31) }),
            Sin => routine!(|a: $f| -> $f { approximate(Sin, a) }),
            Cos => routine!(|a: $f| -> $f { approximate(Cos, a) }),
            Lg2 => routine!(|a: $f| -> $f { approximate(Lg2, a) }),
            Ex2 => routine!(|a: $f| -> $f { approximate(Ex2, a) }),
            _ => return None,
        }
    };
}

pub fn routine(op: &AluOp) -> Option<Routine> {
    let rounds_to_nearest = op.rounding.is_none_or(|rounding| rounding == Rounding::NearestEven);
    let others = Flags { ftz: false, approx: false, full: false, ..op.flags };
    if !rounds_to_nearest || others != Flags::default() {
        return None;
    }
    Some(match (op.ty, op.flags.ftz) {
        (Type::F32, false) => single!(op, Single<false>),
        (Type::F32, true) => single!(op, Single<true>),
        (Type::F64, false) => double(op)?,
        _ => return None,
    })
}

fn double(op: &AluOp) -> Option<Routine> {
    macro_rules! of {
        (|$($source:ident),+| $value:expr) => {
            routine!(|$($source: f64),+| -> f64 { with_f64_nan($value, [$($source),+]) })
        };
    }
    Some(match op.kind {
        Add => of!(|a, b| a + b),
        Sub => of!(|a, b| a - b),
        Mul(_) => of!(|a, b| a * b),
        Fma => of!(|a, b, c| a.mul_add(b, c)),
        Div => of!(|a, b| a / b),
        Rcp => of!(|a| 1.0 / a),
        Sqrt => of!(|a| a.sqrt()),
        Rsqrt => of!(|a| 1.0 / a.sqrt()),
        Min => of!(|a, b| extreme!(f64, a < b, |)),
        Max => of!(|a, b| extreme!(f64, a > b, &)),
        Neg => routine!(|a: u64| -> u64 { a ^ 1 << 63 }),
        Abs => routine!(|a: u64| -> u64 { a & !(1 << 63) }),
        _ => return None,
    })
}
