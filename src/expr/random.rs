//! Counter-based random numbers: element `i` needs none of the elements before it.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::Value;
use crate::diagnostic::Diagnostic;

/// A random function: `rand`, `randint` or `perm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Draw {
    Uniform,
    Integer,
    Permutation,
}

/// The random numbers of one call in one buffer's expression.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    key: u64,
}

impl Stream {
    pub fn new(seed: u64, buffer: &str, draw: Draw, call: u64) -> Self {
        let next = |key: u64| Pcg64::seed_from_u64(key).next_u64();
        let words = buffer.bytes().map(u64::from).chain([draw as u64, call]);
        Self { key: words.fold(next(seed), |key, word| next(key ^ word)) }
    }

    /// SplitMix64 (Steele, Lea and Flood, 2014), started at the key and advanced by `index`.
    #[inline(always)]
    fn bits(self, index: u64) -> u64 {
        let state = self.key.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        state ^ state >> 31
    }

    /// A real in [0, 1).
    #[inline(always)]
    pub fn uniform(self, index: u64) -> f64 {
        f64::from_bits(1f64.to_bits() | self.bits(index) >> 12) - 1.0
    }

    /// An integer below `count`, which is at most 2^64.
    #[inline(always)]
    pub fn below(self, index: u64, count: u128) -> u64 {
        ((u128::from(self.bits(index)) * count) >> 64) as u64
    }

    /// Where a permutation of `0..count` sends `index % count`. A Feistel network permutes the
    /// next power of two, and is applied again while the result is out of range.
    pub fn permute(self, index: u64, count: u64) -> u64 {
        const ROUND_PAIRS: u64 = 3;
        let bits = u64::BITS - (count - 1).leading_zeros();
        let low_bits = bits / 2;
        let (low_mask, high_mask) = ((1 << low_bits) - 1, (1 << (bits - low_bits)) - 1);
        let mut value = index % count;
        loop {
            let (mut high, mut low) = (value >> low_bits, value & low_mask);
            for round in 0..ROUND_PAIRS {
                high = (high + (self.bits((2 * round) << 32 | low) >> 1)) & high_mask;
                low = (low + (self.bits((2 * round + 1) << 32 | high) >> 1)) & low_mask;
            }
            value = high << low_bits | low;
            if value < count {
                return value;
            }
        }
    }

    pub fn draw(self, draw: Draw, index: u64, [a, b]: [i128; 2]) -> Result<Value, Diagnostic> {
        match draw {
            Draw::Uniform => Ok(self.uniform(index).into()),
            Draw::Integer => match b.checked_sub(a).filter(|count| (1..=1 << 64).contains(count)) {
                Some(count) => Ok(Value::Int(a + i128::from(self.below(index, count as u128)))),
                None => Err(Diagnostic::new(format!("cannot draw from randint({a}, {b})"))
                    .help("`hi` is excluded, and must be above `lo` by 1 to 2**64")),
            },
            Draw::Permutation => match u64::try_from(a) {
                Ok(count @ 1..) => Ok(self.permute(index, count).into()),
                _ => Err(Diagnostic::new(format!("cannot permute {a} elements"))
                    .help("`perm(n)` shuffles 0 to n - 1, so n must be positive")),
            },
        }
    }
}
