//! Interval arithmetic, which proves that a chunk's integers fit their lanes.

use super::ops::Binary;

/// The least and the most that some integers can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub least: i64,
    pub most: i64,
}

impl Bounds {
    pub const TRUTH: Self = Self { least: 0, most: 1 };

    pub fn exactly(value: i64) -> Self {
        Self { least: value, most: value }
    }

    pub fn only(self) -> Option<i64> {
        (self.least == self.most).then_some(self.least)
    }

    pub fn within(self, magnitude: i64) -> bool {
        -magnitude <= self.least && self.most <= magnitude
    }

    pub fn union(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    /// The bounds of `op` on integers; `None` if it might overflow, fail or give a real.
    pub fn after(self, op: Binary, other: Self) -> Option<Self> {
        use Binary::*;
        let shifts = other.least >= 0 && other.most < 63;
        match op {
            Add => self.corners(other, i64::checked_add),
            Subtract => self.corners(other, i64::checked_sub),
            Multiply => self.corners(other, i64::checked_mul),
            FloorDivide if other.least > 0 => self.corners(other, i64::checked_div_euclid),
            Modulo if other.least > 0 => Some(Self { least: 0, most: other.most - 1 }),
            ShiftLeft if shifts => self.corners(other, |a, b| a.checked_mul(1 << b)),
            ShiftRight if shifts => self.corners(other, |a, b| Some(a >> b)),
            Power if shifts => {
                let magnitude = self.least.checked_abs()?.max(self.most).max(1);
                let most = magnitude.checked_pow(other.most as u32)?;
                Some(Self { least: if self.least < 0 { -most } else { 0 }, most })
            }
            And if other.least >= 0 => Some(Self { least: 0, most: other.most }),
            And | Or | Xor => {
                let both = self.union(other);
                let widest = both.most.max(!both.least).max(1);
                let most = i64::MAX >> (widest.leading_zeros() - 1);
                Some(Self { least: if both.least < 0 { !most } else { 0 }, most })
            }
            Min => self.corners(other, |a, b| Some(a.min(b))),
            Max => self.corners(other, |a, b| Some(a.max(b))),
            Compare(_) => Some(Self::TRUTH),
            _ => None,
        }
    }

    /// The bounds of a function that is monotonic in each argument.
    fn corners(self, other: Self, function: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let at = |a, b| function(a, b).map(Self::exactly);
        let edge = |a| Some(at(a, other.least)?.union(at(a, other.most)?));
        Some(edge(self.least)?.union(edge(self.most)?))
    }
}
