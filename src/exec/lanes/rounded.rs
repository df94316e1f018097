//! Routines for roundings that hosts lack: `f32` in one direction, which CUDA's maths library
//! uses, and the 16-bit formats. Each is a fused multiply-add whose last bit is then put right.

use super::convert::{nearest_bf16, nearest_f16, widen_f16};
use super::routine::{Routine, routine};
use super::rows::Single;
use crate::arith::{AluKind, AluOp, Flags, Rounding, Type, error_of_sum};

pub fn routine(op: &AluOp) -> Option<Routine> {
    type Exact = Single<false>;
    macro_rules! directed {
        ($fma:ident) => {
            match op.kind {
                AluKind::Add => routine!(|a: Exact, b: Exact| -> Exact { $fma(a, 1.0, b) }),
                AluKind::Fma => routine!(|a: Exact, b: Exact, c: Exact| -> Exact { $fma(a, b, c) }),
                _ => return None,
            }
        };
    }
    macro_rules! halves {
        ($fma:expr, $one:literal) => {{
            const ONES: u32 = $one * 0x1_0001;
            const SIGNS: u32 = 0x8000_8000;
            match op.kind {
                AluKind::Add => routine!(|a: u32, b: u32| -> u32 { $fma(a, ONES, b) }),
                AluKind::Sub => routine!(|a: u32, b: u32| -> u32 { $fma(a, ONES, b ^ SIGNS) }),
                AluKind::Mul(_) => routine!(|a: u32, b: u32| -> u32 { $fma(a, b, SIGNS) }),
                AluKind::Fma => routine!(|a: u32, b: u32, c: u32| -> u32 { $fma(a, b, c) }),
                _ => return None,
            }
        }};
    }
    if op.flags != Flags::default() {
        return None;
    }
    Some(match (op.ty, op.rounding.unwrap_or(Rounding::NearestEven)) {
        (Type::F32, Rounding::Zero) => directed!(fma_to_zero),
        (Type::F32, Rounding::Up) => directed!(fma_up),
        (Type::F32, Rounding::Down) => directed!(fma_down),
        (Type::F16, Rounding::NearestEven) => halves!(fma_half::<false>, 0x3c00),
        (Type::F16x2, Rounding::NearestEven) => halves!(fma_pair::<false>, 0x3c00),
        (Type::Bf16, Rounding::NearestEven) => halves!(fma_half::<true>, 0x3f80),
        (Type::Bf16x2, Rounding::NearestEven) => halves!(fma_pair::<true>, 0x3f80),
        _ => return None,
    })
}

/// The bits of `a * b + c` rounded towards zero, and whether that lost anything.
#[inline(always)]
fn truncated_fma(a: f32, b: f32, c: f32) -> (u32, bool) {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let near = (product + c) as f32;
    let missing = (product + c - f64::from(near)) + error_of_sum(product, c);
    let missing_outwards = missing * 1f64.copysign(near.into());
    (near.to_bits() - u32::from(missing_outwards < 0.0), missing.abs() > 0.0)
}

#[inline(always)]
fn fma_to_zero(a: f32, b: f32, c: f32) -> f32 {
    f32::from_bits(truncated_fma(a, b, c).0)
}

#[inline(always)]
fn fma_up(a: f32, b: f32, c: f32) -> f32 {
    let (bits, inexact) = truncated_fma(a, b, c);
    f32::from_bits(bits + u32::from(inexact & (bits >> 31 == 0)))
}

#[inline(always)]
fn fma_down(a: f32, b: f32, c: f32) -> f32 {
    -fma_up(-a, b, -c)
}

/// Of `f16`s, or with `BRAIN` of `bf16`s.
#[inline(always)]
fn fma_half<const BRAIN: bool>(a: u32, b: u32, c: u32) -> u32 {
    let (bits, inexact) = truncated_fma(widen::<BRAIN>(a), widen::<BRAIN>(b), widen::<BRAIN>(c));
    // Rounded to odd, it can be rounded again.
    let odd = bits | u32::from(inexact);
    if BRAIN { nearest_bf16(odd) } else { nearest_f16(odd) }
}

#[inline(always)]
fn widen<const BRAIN: bool>(bits: u32) -> f32 {
    if BRAIN { f32::from_bits(bits << 16) } else { widen_f16(bits) }
}

#[inline(always)]
fn fma_pair<const BRAIN: bool>(a: u32, b: u32, c: u32) -> u32 {
    fma_half::<BRAIN>(a, b, c) | fma_half::<BRAIN>(a >> 16, b >> 16, c >> 16) << 16
}
