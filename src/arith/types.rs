//! The types that PTX instructions name.

/// A PTX type, under its PTX name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Type {
    Pred,
    B8, B16, B32, B64,
    U8, U16, U32, U64, U16x2,
    S8, S16, S32, S64, S16x2,
    F16, F16x2, Bf16, Bf16x2, Tf32, F32, F32x2, F64,
    E4m3x2, E5m2x2,
}

use Type::*;

#[rustfmt::skip]
const NAMES: [(&str, Type); 25] = [
    ("b32", B32), ("u32", U32), ("s32", S32), ("f32", F32), ("b64", B64), ("u64", U64),
    ("s64", S64), ("f64", F64), ("pred", Pred), ("b16", B16), ("u16", U16), ("s16", S16),
    ("b8", B8), ("u8", U8), ("s8", S8), ("f16", F16), ("f16x2", F16x2), ("bf16", Bf16),
    ("bf16x2", Bf16x2), ("u16x2", U16x2), ("s16x2", S16x2), ("tf32", Tf32), ("f32x2", F32x2),
    ("e4m3x2", E4m3x2), ("e5m2x2", E5m2x2),
];

impl Type {
    /// The type with this name in PTX, without the dot.
    pub(crate) fn named(name: &str) -> Option<Self> {
        NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|entry| entry.0)
    }

    /// Its name in PTX, without the dot.
    pub(crate) fn ptx_name(self) -> &'static str {
        NAMES.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }

    /// The size in bits; 1 for a predicate.
    pub fn bits(self) -> u32 {
        match self {
            Pred => 1,
            B8 | U8 | S8 => 8,
            B16 | U16 | S16 | F16 | Bf16 | E4m3x2 | E5m2x2 => 16,
            B32 | U32 | S32 | U16x2 | S16x2 | F16x2 | Bf16x2 | Tf32 | F32 => 32,
            B64 | U64 | S64 | F32x2 | F64 => 64,
        }
    }

    /// The size in memory.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is a signed scalar integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    /// Whether this is a floating-point type or a pair of them.
    pub fn is_float(self) -> bool {
        matches!(self, F16 | F16x2 | Bf16 | Bf16x2 | Tf32 | F32 | F32x2 | F64 | E4m3x2 | E5m2x2)
    }

    /// The type of each half of a pair. The halves of an 8-bit float pair are plain bits.
    pub(crate) fn half(self) -> Option<Self> {
        match self {
            U16x2 => Some(U16),
            S16x2 => Some(S16),
            F16x2 => Some(F16),
            Bf16x2 => Some(Bf16),
            F32x2 => Some(F32),
            E4m3x2 | E5m2x2 => Some(B8),
            _ => None,
        }
    }

    /// The low bits of `value` that this type holds.
    pub(crate) fn truncate(self, value: u64) -> u64 {
        value & u64::MAX >> (64 - self.bits())
    }

    /// The number that `bits` stand for in this integer type.
    pub(crate) fn number(self, bits: u64) -> i128 {
        let extended = self.extend(bits);
        if self.is_signed() { (extended as i64).into() } else { extended.into() }
    }

    /// The low bits of `value` that this type holds, extended to 64 with the sign if it has one.
    pub(crate) fn extend(self, value: u64) -> u64 {
        let unused = 64 - self.bits();
        if self.is_signed() {
            ((value << unused) as i64 >> unused) as u64
        } else {
            self.truncate(value)
        }
    }
}
