//! Conversions between types.

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use super::float::{self, F64_QUIET_BIT};
use super::format::Format;
use super::{AluOp, Rounding, Type, integer};

pub(super) fn convert(op: &AluOp, from: Type, a: u64, b: u64) -> u64 {
    let Some(half) = op.ty.half() else { return scalar(op, from, a) };
    let (high, low) = from.half().map_or((a, b), |from_half| (a >> from_half.bits(), a));
    if half == Type::Bf16 && from.half() == Some(Type::B8) {
        return scaled(op, from, high, b >> 8) << 16 | scaled(op, from, low, b);
    }
    scalar(op, from, high) << half.bits() | scalar(op, from, low)
}

/// Widens an 8-bit float and multiplies it by a ue8m0, which is a biased exponent alone.
fn scaled(op: &AluOp, from: Type, bits: u64, scale: u64) -> u64 {
    let factor = match scale & 0xff {
        0xff => f64::NAN,
        exponent => f64::from_bits((exponent + 1023 - 127) << 52),
    };
    to_float(op, Format::of(from).decode(bits) * factor, Rounding::NearestEven)
}

/// Converts one element: a pair type stands for its halves here.
fn scalar(op: &AluOp, from: Type, bits: u64) -> u64 {
    let to = op.ty;
    let rounding = op.rounding.unwrap_or(Rounding::NearestEven);
    if !from.is_float() {
        let value = from.number(bits);
        return match to {
            _ if to.is_float() => to_float(op, whole_as_f64(value, to, rounding), rounding),
            _ if op.flags.sat => integer::saturate(value, to.bits(), to.is_signed()) as u64,
            _ => to.extend(value as u64),
        };
    }
    let format = Format::of(from);
    let value = format.decode(format.flush(op.flags.ftz && from == Type::F32, bits));
    if !to.is_float() {
        return to_integer(from, to, round_to_whole(value, rounding));
    }
    if value.is_nan()
        && !op.flags.sat
        && let Some(nan) = nan_with_payload(from, to, bits)
    {
        return nan;
    }
    to_float(op, if op.flags.integral { round_to_whole(value, rounding) } else { value }, rounding)
}

fn round_to_whole(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => value.round_ties_even(),
        Rounding::NearestAway => value.round(),
        Rounding::Zero => value.trunc(),
        Rounding::Down => value.floor(),
        Rounding::Up => value.ceil(),
    }
}

fn to_integer(from: Type, to: Type, whole: f64) -> u64 {
    if !whole.is_nan() {
        integer::saturate(whole as i128, to.bits(), to.is_signed()) as u64
    } else if from == Type::F64 || to.bits() == 64 {
        to.extend(1 << (to.bits() - 1))
    } else {
        0
    }
}

/// An `f64` that rounds to the type `to` as `value` does.
fn whole_as_f64(value: i128, to: Type, rounding: Rounding) -> f64 {
    let magnitude = value.unsigned_abs() as u64;
    if magnitude < 1 << 53 {
        value as i64 as f64
    } else if to == Type::F64 {
        let rounded = Double::from_i128_r(value, float::software_rounding(rounding)).value;
        f64::from_bits(rounded.to_bits() as u64)
    } else {
        // One sticky bit stands for the eleven that an `f64` may not hold.
        let sticky = u64::from(magnitude & 0x7ff != 0) << 11;
        (magnitude & !0x7ff | sticky) as f64 * value.signum() as f64
    }
}

/// The conversions that keep a NaN's sign and payload. The others give the canonical NaN.
fn nan_with_payload(from: Type, to: Type, bits: u64) -> Option<u64> {
    Some(match (from, to) {
        (Type::F64, Type::F64) => bits | F64_QUIET_BIT,
        (Type::F32, Type::F64) => (bits >> 31) << 63 | 0x7ff8 << 48 | (bits & 0x7f_ffff) << 29,
        (Type::F64, Type::F32) => (bits >> 63) << 31 | 0x7fc0_0000 | bits >> 29 & 0x7f_ffff,
        (Type::Bf16, Type::F32) => (bits & 0xffff) << 16,
        (_, Type::F64) => Format::F64.nan(),
        _ => return None,
    })
}

fn to_float(op: &AluOp, value: f64, rounding: Rounding) -> u64 {
    let format = Format::of(op.ty);
    let mut value = float::clamp(op.flags, value);
    if op.flags.satfinite {
        let largest = format.decode(format.largest());
        value = value.clamp(-largest, largest);
    }
    let bits = format.encode(value, rounding);
    match op.ty {
        Type::Tf32 => bits << 13,
        ty => format.flush(op.flags.ftz && ty == Type::F32, bits),
    }
}

pub(super) fn pack_saturated(bits: u32, signed: bool, a: u64, b: u64, c: u64) -> u64 {
    let field =
        |source| integer::saturate(Type::S32.number(source), bits, signed) as u64 % (1 << bits);
    Type::U32.truncate((c << bits | field(a)) << bits | field(b))
}
