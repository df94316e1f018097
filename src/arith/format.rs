//! Binary floating-point formats. An `f64` holds every value of every one exactly, so each is
//! decoded into an `f64` and encoded from one with a single rounding.

use super::{Rounding, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    /// It has no infinity, and its only NaN is all ones.
    const E4M3: Self = Self { exponent_bits: 4, fraction_bits: 3 };

    /// The format of a floating-point type, or of each half of a pair.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::F64 => Self::F64,
            Type::Tf32 => Self { exponent_bits: 8, fraction_bits: 10 },
            Type::F16 | Type::F16x2 => Self { exponent_bits: 5, fraction_bits: 10 },
            Type::Bf16 | Type::Bf16x2 => Self { exponent_bits: 8, fraction_bits: 7 },
            Type::E5m2x2 => Self { exponent_bits: 5, fraction_bits: 2 },
            Type::E4m3x2 => Self::E4M3,
            _ => Self::F32,
        }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The canonical NaN, which is also the mask of all bits but the sign.
    pub fn nan(self) -> u64 {
        self.sign_bit() - 1
    }

    pub fn largest(self) -> u64 {
        if self == Self::E4M3 { self.nan() - 1 } else { self.nan() - self.least_normal() }
    }

    fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        (1..self.least_normal()).contains(&(bits & self.nan()))
    }

    /// `bits`, or under `.ftz` a zero of the same sign if they are subnormal.
    pub fn flush(self, ftz: bool, bits: u64) -> u64 {
        if ftz && self.is_subnormal(bits) { bits & self.sign_bit() } else { bits }
    }

    pub fn decode(self, bits: u64) -> f64 {
        if self == Self::F64 {
            return f64::from_bits(bits);
        }
        let magnitude = bits & self.nan();
        let value = if magnitude <= self.largest() {
            let binade = (magnitude >> self.fraction_bits).saturating_sub(1);
            let significand = magnitude - (binade << self.fraction_bits);
            let exponent = binade as i32 + self.least_exponent() - self.fraction_bits as i32;
            significand as f64 * f64::from_bits(((exponent + 1023) as u64) << 52)
        } else if magnitude == self.largest() + 1 && self != Self::E4M3 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        if bits & self.sign_bit() == 0 { value } else { -value }
    }

    /// Every NaN but an `f64`'s becomes the canonical one.
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        if self == Self::F64 {
            return value.to_bits();
        }
        if value.is_nan() {
            return self.nan();
        }
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign_bit() } else { 0 };
        let outwards = rounding == if negative { Rounding::Down } else { Rounding::Up };

        let bits = value.abs().to_bits();
        let binade = (bits >> 52).saturating_sub(1);
        let significand = bits - (binade << 52);
        let above_least = binade as i32 - 1022 - self.least_exponent();
        let dropped_bits = (52 - self.fraction_bits + (-above_least).max(0) as u32).min(63);
        let (kept, dropped) = (significand >> dropped_bits, significand % (1 << dropped_bits));
        let half = 1 << (dropped_bits - 1);
        let (round_out, may_overflow) = match rounding {
            Rounding::NearestEven => (dropped + (kept & 1) > half, true),
            Rounding::NearestAway => (dropped >= half, true),
            _ => (outwards && dropped > 0, outwards || value.is_infinite()),
        };
        // A carry out of the fraction lands in the exponent, which is where it belongs.
        let exponent = (above_least.max(0) as u64) << self.fraction_bits;
        let magnitude = exponent + kept + u64::from(round_out);
        sign | magnitude.min(self.largest() + u64::from(may_overflow))
    }
}
