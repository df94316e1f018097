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

impl Type {
    /// The size in bits; 1 for a predicate.
    pub fn bits(self) -> u32 {
        use Type::*;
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
        use Type::*;
        matches!(self, F16 | F16x2 | Bf16 | Bf16x2 | Tf32 | F32 | F32x2 | F64 | E4m3x2 | E5m2x2)
    }

    /// The type of each half of a pair. The halves of an 8-bit float pair are plain bits.
    pub(crate) fn half(self) -> Option<Self> {
        use Type::*;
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
