//! Floating-point arithmetic in every format and rounding mode.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use super::format::Format;
use super::{AluKind, AluOp, Flags, Rounding, Type};

pub(super) const F64_QUIET_BIT: u64 = 1 << 51;

/// What an invalid operation on `f64`s gives.
const F64_DEFAULT_NAN: u64 = 0xfff8 << 48;

pub(super) fn evaluate(op: &AluOp, ty: Type, [a, b, c, _]: [u64; 4]) -> u64 {
    let format = Format::of(ty);
    let sign = format.sign_bit();
    let bits = [a, b, c].map(|source| format.flush(op.flags.ftz, ty.truncate(source)));
    let values = bits.map(|bits| format.decode(bits));
    let rounding = op.rounding.unwrap_or(Rounding::NearestEven);
    let result = match op.kind {
        AluKind::Neg => return bits[0] ^ sign,
        AluKind::Abs => return bits[0] & !sign,
        AluKind::Copysign => return bits[0] & sign | bits[1] & !sign,
        AluKind::Min | AluKind::Max => extreme(op, values),
        AluKind::Rcp | AluKind::Rsqrt if ty == Type::F64 && op.flags.approx && op.flags.ftz => {
            return upper_word_estimate(op, bits[0]);
        }
        _ if ty == Type::F64 && rounding != Rounding::NearestEven => {
            directed_f64(op.kind, rounding, values)
        }
        _ if ty == Type::F64 => nearest_f64(op.kind, values),
        _ => before_narrowing(op, rounding, values),
    };
    let result = match op.kind {
        _ if ty != Type::F64 => result,
        AluKind::Fma => with_f64_nan(result, values),
        AluKind::Rcp | AluKind::Sqrt | AluKind::Rsqrt => with_f64_nan(result, [values[0]]),
        _ => with_f64_nan(result, [values[0], values[1]]),
    };
    format.flush(op.flags.ftz, format.encode(clamp(op.flags, result), rounding))
}

/// Applies `.sat` and `.relu`.
pub(super) fn clamp(flags: Flags, value: f64) -> f64 {
    if flags.sat {
        if value > 0.0 { value.min(1.0) } else { 0.0 }
    } else if flags.relu && value <= 0.0 {
        0.0
    } else {
        value
    }
}

/// `result`, unless it is a NaN, whose bits hosts disagree on: then the first NaN among `sources`,
/// made quiet, or else the GPU's default.
#[inline(always)]
pub(crate) fn with_f64_nan<const N: usize>(result: f64, sources: [f64; N]) -> f64 {
    let mut nan = F64_DEFAULT_NAN;
    for place in (0..N).rev() {
        nan = if sources[place].is_nan() { sources[place].to_bits() } else { nan };
    }
    f64::from_bits(if result.is_nan() { nan | F64_QUIET_BIT } else { result.to_bits() })
}

/// The `.approx` functions. They are more exact than a GPU's, and so within its stated error.
#[inline(always)]
pub(crate) fn approximate(kind: AluKind, x: f32) -> f32 {
    match kind {
        AluKind::Sin => libm::sinf(x),
        AluKind::Cos => libm::cosf(x),
        AluKind::Lg2 => libm::log2f(x),
        AluKind::Ex2 => libm::exp2f(x),
        AluKind::Tanh => libm::tanhf(x),
        _ => unreachable!("{kind:?} is not an approximate function"),
    }
}

/// `min` and `max`, where -0 is less than +0 and a number wins over a NaN unless `.NaN` is given.
fn extreme(op: &AluOp, sources: [f64; 3]) -> f64 {
    let flags = op.flags;
    let used = &sources[..if flags.three_sources { 3 } else { 2 }];
    if flags.nan && used.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    let numbers = used.iter().filter(|value| !value.is_nan());
    let numbers = numbers.map(|&value| if flags.abs { value.abs() } else { value });
    let chosen = match op.kind {
        AluKind::Min => numbers.min_by(f64::total_cmp),
        _ => numbers.max_by(f64::total_cmp),
    };
    let signs = f64::from_bits(sources[0].to_bits() ^ sources[1].to_bits());
    chosen.map_or(f64::NAN, |value| if flags.xorsign { value.copysign(signs) } else { value })
}

fn nearest_f64(kind: AluKind, [a, b, c]: [f64; 3]) -> f64 {
    match kind {
        AluKind::Add => a + b,
        AluKind::Sub => a - b,
        AluKind::Mul(_) => a * b,
        AluKind::Fma => a.mul_add(b, c),
        AluKind::Div => a / b,
        AluKind::Rcp => 1.0 / a,
        AluKind::Sqrt => a.sqrt(),
        AluKind::Rsqrt => 1.0 / a.sqrt(),
        _ => approximate(kind, a as f32).into(),
    }
}

/// An `f64` that rounds, in a format of at most 24 bits, as the exact result does. Products of such
/// numbers are exact, and their quotients and roots are never near enough to a boundary for a
/// second rounding to matter (Figueroa, "When is double rounding innocuous?", 1995). Sums can be.
fn before_narrowing(op: &AluOp, rounding: Rounding, [a, b, c]: [f64; 3]) -> f64 {
    const TWO_TO_126: f64 = (1u128 << 126) as f64;
    match op.kind {
        AluKind::Add => sum_rounded_to_odd(a, b, rounding),
        AluKind::Sub => sum_rounded_to_odd(a, -b, rounding),
        AluKind::Fma => sum_rounded_to_odd(a * b, c, rounding),
        // The quick division multiplies by a reciprocal, which underflows.
        AluKind::Div if op.flags.approx && b.abs() > TWO_TO_126 => a * 0f64.copysign(b),
        kind => nearest_f64(kind, [a, b, c]),
    }
}

/// `a + b`, with the last bit set if it is inexact, so that it can be rounded again.
fn sum_rounded_to_odd(a: f64, b: f64, rounding: Rounding) -> f64 {
    let sum = a + b;
    if sum == 0.0 && rounding == Rounding::Down {
        return -(-a - b);
    }
    let error = error_of_sum(a, b);
    if !sum.is_finite() || error == 0.0 || sum.to_bits() & 1 == 1 {
        sum
    } else if error > 0.0 {
        sum.next_up()
    } else {
        sum.next_down()
    }
}

/// Exactly what rounding takes from `a + b`, by Knuth's two-sum.
#[inline(always)]
pub(crate) fn error_of_sum(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let from_b = sum - a;
    (a - (sum - from_b)) + (b - from_b)
}

pub(super) fn software_rounding(rounding: Rounding) -> Round {
    match rounding {
        Rounding::NearestEven => Round::NearestTiesToEven,
        Rounding::NearestAway => Round::NearestTiesToAway,
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
    }
}

fn directed_f64(kind: AluKind, rounding: Rounding, sources: [f64; 3]) -> f64 {
    let soft = |value: f64| Double::from_bits(value.to_bits().into());
    let [a, b, c] = sources.map(soft);
    let round = software_rounding(rounding);
    let result = match kind {
        AluKind::Add => a.add_r(b, round),
        AluKind::Sub => a.sub_r(b, round),
        AluKind::Mul(_) => a.mul_r(b, round),
        AluKind::Fma => a.mul_add_r(b, c, round),
        AluKind::Div => a.div_r(b, round),
        AluKind::Rcp => soft(1.0).div_r(a, round),
        _ => return directed_root(sources[0], rounding),
    };
    f64::from_bits(result.value.to_bits() as u64)
}

fn directed_root(a: f64, rounding: Rounding) -> f64 {
    let root = a.sqrt();
    // Scaling keeps the residue of a tiny number from underflowing.
    let scale = if a < 1.0 { (1u128 << 100) as f64 } else { 1.0 };
    let excess = (root * scale).mul_add(root * scale, -a * scale * scale);
    match rounding {
        Rounding::Up if excess < 0.0 => root.next_up(),
        Rounding::Zero | Rounding::Down if excess > 0.0 => root.next_down(),
        _ => root,
    }
}

/// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64`, which read and write the upper word alone.
fn upper_word_estimate(op: &AluOp, a: u64) -> u64 {
    const UPPER_WORD: u64 = u64::MAX << 32;
    let result = nearest_f64(op.kind, [f64::from_bits(a & UPPER_WORD), 0.0, 0.0]);
    let rounded = if result.is_nan() { Format::F64.nan() } else { result.to_bits() + (1 << 31) };
    Format::F64.flush(true, rounded & UPPER_WORD)
}
