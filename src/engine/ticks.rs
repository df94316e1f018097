//! Time finer than a cycle, so that rates need not be whole numbers.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Div, Mul, Rem, Sub};

use bytemuck::Zeroable;

use super::Cycle;

const TICK_BITS: u32 = 10;

/// A time or a duration, in 1/1024 of a cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Zeroable)]
pub struct Ticks(u64);

impl Ticks {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1);

    /// The start of `cycle`, or the length of that many.
    #[inline]
    pub fn at(cycle: Cycle) -> Self {
        Self(cycle << TICK_BITS)
    }

    /// The nearest to a length in cycles.
    pub fn in_cycles(cycles: f64) -> Self {
        Self((cycles * f64::from(1 << TICK_BITS)).round() as u64)
    }

    /// The cycle in which it falls.
    #[inline]
    pub fn cycle(self) -> Cycle {
        self.0 >> TICK_BITS
    }

    /// Its length in cycles.
    pub fn as_cycles(self) -> f64 {
        self.0 as f64 / f64::from(1 << TICK_BITS)
    }

    #[inline]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident($right:ident: $ty:ty) = $amount:expr;)*) => {$(
        impl $operator<$ty> for Ticks {
            type Output = Self;

            #[inline]
            fn $method(self, $right: $ty) -> Self {
                Self(self.0.$method($amount))
            }
        }
    )*};
}

operators! {
    Add::add(other: Ticks) = other.0;
    Sub::sub(other: Ticks) = other.0;
    Rem::rem(other: Ticks) = other.0;
    Mul::mul(count: u32) = u64::from(count);
    Div::div(count: u32) = u64::from(count);
}

impl AddAssign for Ticks {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sum for Ticks {
    fn sum<I: Iterator<Item = Self>>(durations: I) -> Self {
        durations.fold(Self::ZERO, Add::add)
    }
}
