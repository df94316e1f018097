//! The video instructions: arithmetic on the bytes, halves or whole of 32-bit words.

use super::{Compare, Type, compare, integer};

/// A scalar or SIMD video instruction. A scalar one computes a single part of its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Video {
    pub operation: VideoOperation,
    pub sources: [Parts; 2],
    /// The size of a part of the result.
    pub bits: u8,
    pub signed: bool,
    /// A bit for each part of the result that is computed.
    pub mask: u8,
    /// How those parts are folded into c; with `None` they replace the same parts of c.
    pub fold: Option<VideoOperation>,
}

/// Which parts of the 64 bits `b:a` a source gives to each part of the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Parts {
    pub bits: u8,
    pub signed: bool,
    pub indices: [u8; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum VideoOperation {
    Add, Sub, Average, AbsDiff, Min, Max,
    Shift { left: bool, clamp: bool },
    Set(Compare),
    /// `vmad`, whose result has a sign if any source has one or is negated.
    MultiplyAdd { term: Term, shift: u8 },
}

/// What `vmad` does besides `a * b + c`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Term { Plain, PlusOne, NegatedProduct, NegatedAddend }

fn number(word: u64, bits: u8, index: u8, signed: bool) -> i128 {
    let ty = if signed { Type::S64 } else { Type::U64 };
    ty.number(word << (64 - bits * (index + 1))) >> (64 - bits)
}

impl VideoOperation {
    fn apply(self, a: i128, b: i128, c: i128) -> i128 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Average => (a + b + i128::from(a + b >= 0)) >> 1,
            Self::AbsDiff => (a - b).abs(),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Shift { left, clamp } => {
                let places = if clamp { b.min(32) } else { b & 31 };
                if left { a << places } else { a >> places }
            }
            Self::Set(how) => compare::holds(how, Type::S64, false, a as u64, b as u64).into(),
            Self::MultiplyAdd { term: Term::Plain, shift } => (a * b + c) >> shift,
            Self::MultiplyAdd { term: Term::PlusOne, shift } => (a * b + c + 1) >> shift,
            Self::MultiplyAdd { term: Term::NegatedProduct, shift } => (c - a * b) >> shift,
            Self::MultiplyAdd { term: Term::NegatedAddend, shift } => (a * b - c) >> shift,
        }
    }
}

pub(super) fn evaluate(video: Video, saturates: bool, [a, b, c]: [u64; 3]) -> u64 {
    let Video { operation, sources, bits, signed, mask, fold } = video;
    let both = b << 32 | Type::U32.truncate(a);
    let c = number(c, 32, 0, signed);
    let result = (0..32 / bits).filter(|part| mask >> part & 1 == 1).fold(c, |so_far, part| {
        let [a, b] = sources
            .map(|from| number(both, from.bits, from.indices[usize::from(part)], from.signed));
        let exact = operation.apply(a, b, c);
        let value = if saturates { integer::saturate(exact, bits.into(), signed) } else { exact };
        let field = ((1 << bits) - 1) << (bits * part);
        fold.map_or(so_far & !field | value << (bits * part) & field, |f| f.apply(value, so_far, 0))
    });
    Type::U32.truncate(result as u64)
}
