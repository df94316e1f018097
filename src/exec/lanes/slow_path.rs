//! Routines that count the steps of the slow paths of divisions and roots.

use super::routine::{Routine, routine};
use crate::arith::Refined::{self, Quotient, Reciprocal, Root};
use crate::arith::Type;
use crate::arith::slow_path::{DOUBLE, SINGLE, Scale};

pub fn routine(of: Refined, ty: Type) -> Routine {
    macro_rules! each {
        ($bits:ty, $precision:ident, $scale:path) => {
            match of {
                Quotient => routine!(|a: $bits, b: $bits| -> u32 {
                    $precision.slow_steps(Quotient, $scale(a), $scale(b))
                }),
                Reciprocal => routine!(|a: $bits| -> u32 {
                    $precision.slow_steps(Reciprocal, $scale(a), $scale(a))
                }),
                Root => routine!(|a: $bits| -> u32 {
                    $precision.slow_steps(Root, $scale(a), $scale(a))
                }),
            }
        };
    }
    match ty {
        Type::F64 => each!(u64, DOUBLE, Scale::of_double),
        _ => each!(u32, SINGLE, Scale::of_single),
    }
}
