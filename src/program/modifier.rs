//! What the machine does to an operand as it reads it, at no cost.

use super::RegFile;
use crate::arith::{AluKind, AluOp, Product, Type};

/// A change to source `place` of an instruction. An instruction lists them by place, and
/// those of one source in the order that they apply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Modifier {
    pub place: u8,
    pub change: Change,
}

impl Modifier {
    /// Only this many of an instruction's first sources have modifiers.
    pub const PLACES: usize = 3;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// A `neg` or an `abs`.
    Sign(AluOp),
    /// One half of a 64-bit register.
    Half { high: bool },
    /// The source is the lower half of a value, and source `high` is nothing but its upper half.
    Pair { high: u8 },
    /// An address is multiplied by this.
    Scale(u8),
}

impl Change {
    /// The arithmetic that does the same, and the file of its result.
    pub fn operation(self) -> (AluOp, RegFile) {
        match self {
            Self::Sign(op) if op.ty.bits() == 64 => (op, RegFile::Wide),
            Self::Sign(op) => (op, RegFile::Narrow),
            Self::Half { .. } => (AluOp::new(AluKind::Unpack(2), Type::B64), RegFile::Narrow),
            Self::Pair { .. } => (AluOp::new(AluKind::Pack(2), Type::B64), RegFile::Wide),
            Self::Scale(_) => (AluOp::new(AluKind::Mul(Product::Low), Type::U32), RegFile::Narrow),
        }
    }
}
