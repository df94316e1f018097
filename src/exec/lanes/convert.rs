//! Routines for the common conversions.

use super::routine::{Routine, routine};
use super::rows::Single;
use crate::arith::Type::*;
use crate::arith::{AluOp, Flags, Rounding, Type};

type Exact = Single<false>;

/// The low 32 bits of a whole number below 2^51. Unlike `as`, this vectorises.
#[inline(always)]
pub fn low_word_of_whole(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

pub fn routine(op: &AluOp, from: Type) -> Option<Routine> {
    let rounding = op.rounding.unwrap_or(Rounding::NearestEven);
    let Flags { ftz, sat, integral, .. } = op.flags;
    if op.flags != (Flags { ftz, sat, integral, ..Flags::default() }) {
        return None;
    }
    match (from.is_float(), op.ty.is_float()) {
        (true, false) => to_integer(op.ty, from, rounding, ftz),
        (true, true) if sat && !integral && !ftz && (from, op.ty) == (F32, F32) => {
            Some(routine!(|a: Exact| -> Exact { if a > 0.0 { a.min(1.0) } else { 0.0 } }))
        }
        _ if sat => None,
        (false, false) => between_integers(op.ty, from),
        (true, true) if integral && from == op.ty => to_whole(from, rounding, ftz),
        _ if integral || rounding != Rounding::NearestEven => None,
        (false, true) => from_integer(op.ty, from),
        (true, true) if ftz => None,
        (true, true) => between_floats(op.ty, from),
    }
}

fn between_integers(to: Type, from: Type) -> Option<Routine> {
    macro_rules! cast {
        ($from:ty => $to:ty) => {
            routine!(|a: $from| -> $to { a as $to })
        };
    }
    // Between narrow registers, the narrower of the two types decides.
    let narrower = if from.bits() < to.bits() { from } else { to };
    Some(match (from, to) {
        (U64 | S64, U64 | S64) => cast!(u64 => u64),
        (U64 | S64, U32 | S32) => cast!(u64 => u32),
        (U64 | S64, U16) => cast!(u64 => u16),
        (U32, U64 | S64) => cast!(u32 => u64),
        (S32, U64 | S64) => cast!(i32 => i64),
        (U16, U64 | S64) => cast!(u16 => u64),
        (U64 | S64, _) | (_, U64 | S64) | (S8, U16) => return None,
        _ => match narrower {
            U8 => cast!(u32 => u8),
            S8 => cast!(u32 => i8),
            U16 => cast!(u32 => u16),
            S16 => cast!(u32 => i16),
            _ => cast!(u32 => u32),
        },
    })
}

fn from_integer(to: Type, from: Type) -> Option<Routine> {
    macro_rules! of {
        ($integer:ty) => {
            match to {
                F32 => Some(routine!(|a: $integer| -> Exact { a as f32 })),
                F64 => Some(routine!(|a: $integer| -> f64 { a as f64 })),
                _ => None,
            }
        };
    }
    match from {
        U16 => of!(u16),
        S16 => of!(i16),
        U32 => of!(u32),
        S32 => of!(i32),
        U64 => of!(u64),
        S64 => of!(i64),
        _ => None,
    }
}

/// Gives the macro `$of` the name of the method that rounds to a whole number.
macro_rules! by_rounding {
    ($rounding:expr, $of:ident) => {
        match $rounding {
            Rounding::NearestEven => $of!(round_ties_even),
            Rounding::Zero => $of!(trunc),
            Rounding::Down => $of!(floor),
            Rounding::Up => $of!(ceil),
            Rounding::NearestAway => None,
        }
    };
}

fn to_whole(ty: Type, rounding: Rounding, ftz: bool) -> Option<Routine> {
    macro_rules! of {
        ($round:ident) => {
            match (ty, ftz) {
                (F32, false) => Some(routine!(|a: Exact| -> Exact { a.$round() })),
                (F32, true) => Some(routine!(|a: Single<true>| -> Exact { a.$round() })),
                (F64, _) => {
                    Some(routine!(|a: f64| -> f64 { crate::arith::with_f64_nan(a.$round(), [a]) }))
                }
                _ => None,
            }
        };
    }
    by_rounding!(rounding, of)
}

fn to_integer(to: Type, from: Type, rounding: Rounding, ftz: bool) -> Option<Routine> {
    #[inline(always)]
    fn saturate(whole: f64, least: f64, most: f64, nan: u32) -> u32 {
        let at_least = if whole > least { whole } else { least };
        let word = low_word_of_whole(if at_least < most { at_least } else { most });
        if whole.is_nan() { nan } else { word }
    }
    macro_rules! word {
        ($from:ty => $to:ty, $round:ident, $nan:expr) => {
            Some(routine!(|a: $from| -> u32 {
                saturate(f64::from(a.$round()), <$to>::MIN.into(), <$to>::MAX.into(), $nan)
            }))
        };
    }
    macro_rules! of {
        ($round:ident) => {
            match (from, to) {
                (F32, S32) => word!(Exact => i32, $round, 0),
                (F32, U32) => word!(Exact => u32, $round, 0),
                (F64, S32) => word!(f64 => i32, $round, 1 << 31),
                _ => None,
            }
        };
    }
    // Flushing changes only what is rounded away from zero.
    if ftz && matches!(rounding, Rounding::Down | Rounding::Up) {
        return None;
    }
    by_rounding!(rounding, of)
}

fn between_floats(to: Type, from: Type) -> Option<Routine> {
    Some(match (from, to) {
        (F32, F64) => routine!(|bits: u32| -> u64 {
            let (a, bits) = (f32::from_bits(bits), u64::from(bits));
            let nan = bits >> 31 << 63 | 0x7ff8 << 48 | bits << 29 & !(1 << 63);
            if a.is_nan() { nan } else { f64::from(a).to_bits() }
        }),
        (F64, F32) => routine!(|a: f64| -> u32 {
            let bits = a.to_bits();
            let nan = (bits >> 63 << 31) as u32 | 0x7fc0_0000 | (bits >> 29) as u32 & !(1 << 31);
            if a.is_nan() { nan } else { (a as f32).to_bits() }
        }),
        (Bf16, F32) => routine!(|a: u32| -> u32 { a << 16 }),
        (F32, Bf16) => routine!(|a: u32| -> u32 { nearest_bf16(a) }),
        (F32, Bf16x2) => {
            routine!(|a: u32, b: u32| -> u32 { nearest_bf16(a) << 16 | nearest_bf16(b) })
        }
        (F16, F32) => routine!(|a: u32| -> Exact { widen_f16(a) }),
        (F32, F16) => routine!(|a: u32| -> u32 { nearest_f16(a) }),
        (F32, F16x2) => routine!(|a: u32, b: u32| -> u32 { nearest_f16(a) << 16 | nearest_f16(b) }),
        _ => return None,
    })
}

/// `bits` without their lowest `dropped`, rounded to the nearest, ties to even.
#[inline(always)]
fn shift_to_nearest(bits: u32, dropped: u32) -> u32 {
    bits.wrapping_add((1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped
}

#[inline(always)]
pub fn nearest_bf16(bits: u32) -> u32 {
    if f32::from_bits(bits).is_nan() { 0x7fff } else { shift_to_nearest(bits, 16) }
}

/// The difference between the exponent biases of `f32` and `f16`, in an `f32`'s exponent field.
const REBIAS: u32 = (127 - 15) << 23;

/// An `f32` whose last place is worth the least `f16`, so that a subnormal fits in its fraction.
const SUBNORMAL_BASE: f32 = 0.5;

#[inline(always)]
pub fn nearest_f16(bits: u32) -> u32 {
    let magnitude = f32::from_bits(bits).abs();
    let subnormal = (magnitude + SUBNORMAL_BASE).to_bits().wrapping_sub(SUBNORMAL_BASE.to_bits());
    let normal = shift_to_nearest(magnitude.to_bits().wrapping_sub(REBIAS), 13).min(0x7c00);
    let rounded = if magnitude < 1.0 / 16384.0 { subnormal } else { normal };
    if magnitude.is_nan() { 0x7fff } else { rounded | bits >> 16 & 0x8000 }
}

#[inline(always)]
pub fn widen_f16(bits: u32) -> f32 {
    let magnitude = bits & 0x7fff;
    let subnormal = f32::from_bits(SUBNORMAL_BASE.to_bits() | magnitude) - SUBNORMAL_BASE;
    let normal = (magnitude << 13) + if magnitude < 0x7c00 { REBIAS } else { 2 * REBIAS };
    let widened = if magnitude < 0x400 { subnormal.to_bits() } else { normal };
    f32::from_bits(widened | (bits & 0x8000) << 16)
}
