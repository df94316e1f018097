//! Routines for integers and plain bits.

use std::hint::select_unpredictable as select;

use super::convert::low_word_of_whole;
use super::routine::{Routine, routine};
use super::rows::{Both, look_up};
use crate::arith::AluKind::*;
use crate::arith::Product::{High, Low, Wide};
use crate::arith::{AluOp, Flags, Permute, Type};

/// The operations whose bits do not depend on a sign.
macro_rules! wrapping {
    ($kind:expr, $t:ty) => {
        match $kind {
            Mov => Some(routine!(|a: $t| -> $t { a })),
            Selp => Some(routine!(|a: $t, b: $t, c: bool| -> $t { select(c, a, b) })),
            Add => Some(routine!(|a: $t, b: $t| -> $t { a.wrapping_add(b) })),
            Sub => Some(routine!(|a: $t, b: $t| -> $t { a.wrapping_sub(b) })),
            Add3 => {
                Some(routine!(|a: $t, b: $t, c: $t| -> $t { a.wrapping_add(b).wrapping_add(c) }))
            }
            Neg => Some(routine!(|a: $t| -> $t { a.wrapping_neg() })),
            Mul(Low) => Some(routine!(|a: $t, b: $t| -> $t { a.wrapping_mul(b) })),
            Mad(Low) => {
                Some(routine!(|a: $t, b: $t, c: $t| -> $t { a.wrapping_mul(b).wrapping_add(c) }))
            }
            _ => None,
        }
    };
}

/// A plain `if` would become a branch around the load of `$a`, which does not vectorise.
macro_rules! shift_left {
    ($t:ty, $a:ident, $b:ident) => {
        select($b < <$t>::BITS, $a.wrapping_shl($b), 0)
    };
}

macro_rules! bitwise {
    ($kind:expr, $t:ty) => {
        match $kind {
            And => Some(routine!(|a: $t, b: $t| -> $t { a & b })),
            Or => Some(routine!(|a: $t, b: $t| -> $t { a | b })),
            Xor => Some(routine!(|a: $t, b: $t| -> $t { a ^ b })),
            Not => Some(routine!(|a: $t| -> $t { !a })),
            Shl => Some(routine!(|a: $t, b: u32| -> $t { shift_left!($t, a, b) })),
            ShiftAdd => Some(routine!(|a: $t, b: u32, c: $t| -> $t {
                shift_left!($t, a, b).wrapping_add(c)
            })),
            _ => None,
        }
    };
}

/// The operations that depend on a sign. `$double` holds a whole product.
macro_rules! ordered {
    ($kind:expr, $t:ty, $double:ty) => {
        match $kind {
            Min => Some(routine!(|a: $t, b: $t| -> $t { if a < b { a } else { b } })),
            Max => Some(routine!(|a: $t, b: $t| -> $t { if a > b { a } else { b } })),
            Shr => Some(routine!(|a: $t, b: u32| -> $t {
                select(b < <$t>::BITS, a.wrapping_shr(b), a >> 1 >> (<$t>::BITS - 1))
            })),
            Mul(High) => Some(routine!(|a: $t, b: $t| -> $t {
                ((a as $double * b as $double) >> <$t>::BITS) as $t
            })),
            _ => None,
        }
    };
}

macro_rules! widening {
    ($kind:expr, $t:ty, $double:ty) => {
        match $kind {
            Mul(Wide) => Some(routine!(|a: $t, b: $t| -> $double { a as $double * b as $double })),
            Mad(Wide) => Some(routine!(|a: $t, b: $t, c: $double| -> $double {
                c.wrapping_add(a as $double * b as $double)
            })),
            Mad(High) => Some(routine!(|a: $t, b: $t, c: $t| -> $t {
                c.wrapping_add(((a as $double * b as $double) >> <$t>::BITS) as $t)
            })),
            // Hosts have no vector division of integers, but an `f64` quotient is exact enough.
            Div => Some(routine!(|a: $t, b: $t| -> $t {
                if b == 0 { !0 } else { quotient(a.into(), b.into()) as $t }
            })),
            Rem => Some(routine!(|a: $t, b: $t| -> $t {
                let multiple = b.wrapping_mul(quotient(a.into(), b.into()) as $t);
                if b == 0 { !0 } else { a.wrapping_sub(multiple) }
            })),
            kind => ordered!(kind, $t, $double),
        }
    };
}

macro_rules! long {
    ($kind:expr, $t:ty, $double:ty) => {
        match $kind {
            Div => {
                Some(routine!(|a: $t, b: $t| -> $t { if b == 0 { !0 } else { a.wrapping_div(b) } }))
            }
            Rem => {
                Some(routine!(|a: $t, b: $t| -> $t { if b == 0 { !0 } else { a.wrapping_rem(b) } }))
            }
            kind => ordered!(kind, $t, $double),
        }
    };
}

#[inline(always)]
fn quotient(a: f64, b: f64) -> u32 {
    low_word_of_whole((a / b).trunc())
}

pub fn routine(op: &AluOp) -> Option<Routine> {
    let kind = op.kind;
    let signed = op.ty.is_signed();
    let copies = matches!(kind, Mov | Selp | Pack(_));
    if op.flags != Flags::default() || op.ty.half().is_some() && !copies {
        return None;
    }
    match (op.ty.bits(), signed) {
        (16, true) => wrapping!(kind, i16).or_else(|| widening!(kind, i16, i32)),
        (16, false) => wrapping!(kind, u16)
            .or_else(|| bitwise!(kind, u16))
            .or_else(|| widening!(kind, u16, u32)),
        (32, _) => wrapping!(kind, u32).or_else(|| bitwise!(kind, u32)).or_else(|| word(op)),
        (64, _) => wrapping!(kind, u64).or_else(|| bitwise!(kind, u64)).or_else(|| double_word(op)),
        _ => None,
    }
}

fn word(op: &AluOp) -> Option<Routine> {
    let signed = op.ty.is_signed();
    Some(match op.kind {
        Abs if signed => routine!(|a: i32| -> i32 { a.wrapping_abs() }),
        Pack(2) => routine!(|a: u32, b: u32| -> u32 { a & 0xffff | b << 16 }),
        Lop3(_) => routine!(with table |a: u32, b: u32, c: u32| -> u32 { look_up(table, a, b, c) }),
        Popc => routine!(|a: u32| -> u32 { a.count_ones() }),
        Clz => routine!(|a: u32| -> u32 { a.leading_zeros() }),
        Brev => routine!(|a: u32| -> u32 { a.reverse_bits() }),
        FunnelShift { left: true, clamp: false } => {
            routine!(|a: u32, b: u32, c: u32| -> u32 { b << (c % 32) | a >> 1 >> (31 - c % 32) })
        }
        FunnelShift { left: false, clamp: false } => {
            routine!(|a: u32, b: u32, c: u32| -> u32 { a >> (c % 32) | b << 1 << (31 - c % 32) })
        }
        Bfe if signed => routine!(|a: i32, start: u32, length: u32| -> i32 {
            let unused = 32u32.saturating_sub(length & 0xff);
            a.unbounded_shr(start & 0xff).unbounded_shl(unused).unbounded_shr(unused)
        }),
        Bfe => routine!(|a: u32, start: u32, length: u32| -> u32 {
            a.unbounded_shr(start & 0xff) & !u32::MAX.unbounded_shl(length & 0xff)
        }),
        Bfi => routine!(|a: u32, b: u32, start: u32, length: u32| -> u32 {
            let field = (!u32::MAX.unbounded_shl(length & 0xff)).unbounded_shl(start & 0xff);
            b & !field | a.unbounded_shl(start & 0xff) & field
        }),
        Prmt(Permute::Generic) => routine!(|a: u32, b: u32, c: u32| -> u32 {
            pick_byte(a, b, c)
                | pick_byte(a, b, c >> 4) << 8
                | pick_byte(a, b, c >> 8) << 16
                | pick_byte(a, b, c >> 12) << 24
        }),
        kind if signed => widening!(kind, i32, i64)?,
        kind => widening!(kind, u32, u64)?,
    })
}

#[inline(always)]
fn pick_byte(a: u32, b: u32, selector: u32) -> u32 {
    let byte = (if selector & 4 == 0 { a } else { b }) >> (selector % 4 * 8) & 0xff;
    if selector & 8 == 0 { byte } else { (byte >> 7) * 0xff }
}

fn double_word(op: &AluOp) -> Option<Routine> {
    let signed = op.ty.is_signed();
    Some(match op.kind {
        Abs if signed => routine!(|a: i64| -> i64 { a.wrapping_abs() }),
        Pack(2) => routine!(|a: u32, b: u32| -> u64 { u64::from(a) | u64::from(b) << 32 }),
        Popc => routine!(|a: u64| -> u32 { a.count_ones() }),
        Clz => routine!(|a: u64| -> u32 { a.leading_zeros() }),
        kind if signed => long!(kind, i64, i128)?,
        kind => long!(kind, u64, u128)?,
    })
}

/// Splits a value into its halves.
pub fn unpack(ty: Type) -> Option<Routine> {
    match ty.bits() {
        32 => Some(routine!(|a: u32| -> Both { (a & 0xffff, a >> 16) })),
        64 => Some(routine!(|a: u64| -> Both { (a as u32, (a >> 32) as u32) })),
        _ => None,
    }
}
