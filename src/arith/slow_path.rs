//! Which sources send a correctly rounded division, reciprocal or root down its slow path, and how
//! many instructions that is in the output of ptxas 12.9.
//!
//! `FCHK`, which decides for an f32 division, is not documented. It is taken to pass the same
//! numbers as the code that decides for f64, at f32's precision.

use super::Refined;

/// What decides, of one source.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The biased exponent.
    exponent: i32,
    is_zero: bool,
    is_negative: bool,
}

pub struct Precision {
    /// The biased exponent of infinities.
    top: i32,
    /// Below this biased exponent, the remainder of a step would underflow.
    least: i32,
    /// By `Refined`: the steps for a zero, an infinity or a NaN, and for a number that is scaled.
    steps: [[u32; 2]; 3],
}

pub const SINGLE: Precision =
    Precision { top: 0xff, least: 26, steps: [[32, 66], [16, 20], [9, 23]] };
pub const DOUBLE: Precision =
    Precision { top: 0x7ff, least: 54, steps: [[56, 70], [16, 26], [15, 30]] };

impl Scale {
    #[inline(always)]
    pub fn of_single(bits: u32) -> Self {
        Self {
            exponent: (bits >> 23 & 0xff) as i32,
            is_zero: bits << 1 == 0,
            is_negative: bits >> 31 == 1,
        }
    }

    #[inline(always)]
    pub fn of_double(bits: u64) -> Self {
        Self {
            exponent: (bits >> 52 & 0x7ff) as i32,
            is_zero: bits << 1 == 0,
            is_negative: bits >> 63 == 1,
        }
    }
}

impl Precision {
    /// Only a quotient looks at `b`. Written without branches, so that a row of lanes vectorises.
    #[inline(always)]
    pub fn slow_steps(&self, of: Refined, a: Scale, b: Scale) -> u32 {
        let is_special = |x: Scale| x.is_zero | (x.exponent == self.top);
        let has_no_reciprocal = |x: Scale| (x.exponent == 0) | (x.exponent >= self.top - 2);
        let (is_special, is_extreme) = match of {
            Refined::Quotient => {
                let exponent = a.exponent - b.exponent + self.top / 2;
                let leaves_range = (exponent <= 1) | (exponent >= self.top - 1);
                let is_extreme = (a.exponent < self.least) | has_no_reciprocal(b) | leaves_range;
                (is_special(a) | is_special(b), is_extreme)
            }
            Refined::Reciprocal => (is_special(a), has_no_reciprocal(a)),
            Refined::Root => (is_special(a) | a.is_negative, a.exponent < self.least),
        };
        let [special, scaled] = self.steps[of as usize];
        if is_special { special } else { u32::from(is_extreme) * scaled }
    }
}
