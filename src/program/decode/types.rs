//! Types by name, the layout of declarations, and constants in a type's format.

use super::{Decoded, refuse};
use crate::arith::Type::{self, *};
use crate::diagnostic::Diagnostic;
use crate::ptx::{Declaration, Number};

pub const BITS: &[Type] = &[B16, B32, B64];
pub const INTEGERS: &[Type] = &[U16, U32, U64, S16, S32, S64];
pub const WORDS: &[Type] = &[B16, B32, B64, U16, U32, U64, S16, S32, S64, F32, F64];
pub const HALVES: &[Type] = &[F16, F16x2, Bf16, Bf16x2];

/// The largest variable: more than any GPU's memory.
const MAX_VARIABLE_BYTES: u64 = 1 << 39;
const MAX_ALIGN: u64 = 1 << 16;

/// The untyped type of this size.
pub fn untyped(bits: u32) -> Option<Type> {
    [B8, B16, B32, B64].into_iter().find(|ty| ty.bits() == bits)
}

/// A declared type: `lanes` values of `ty`. A `.b128` is two `B64`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    pub ty: Type,
    pub lanes: u8,
}

impl Element {
    pub fn of(declaration: &Declaration) -> Decoded<Self> {
        let Declaration { ty: name, lanes, .. } = *declaration;
        match Type::named(name) {
            Some(ty) => Ok(Self { ty, lanes }),
            None if name == "b128" && lanes == 1 => Ok(Self { ty: B64, lanes: 2 }),
            // A texture reference is a variable that holds the handle of a texture object.
            None if name == "texref" => Ok(Self { ty: B64, lanes }),
            None if name == "samplerref" => refuse(
                "`.samplerref` is not supported: sampler references are not modelled",
                "use a texture object",
            ),
            None if name == "surfref" => refuse(
                "`.surfref` is not supported: surfaces are not modelled",
                "use a texture or global memory",
            ),
            None => {
                Err(Diagnostic::new(format!("unknown type `.{name}`")).suggest(name, Type::names()))
            }
        }
    }

    pub fn bytes(self) -> u32 {
        self.ty.bytes() * u32::from(self.lanes)
    }
}

/// The room that a declaration takes in memory. An array with `[]` takes none.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub element: Element,
    pub bytes: u64,
    pub align: u32,
}

impl Layout {
    /// `unsized_length` stands for a `[]`.
    pub fn of(declaration: &Declaration, unsized_length: u64) -> Decoded<Self> {
        let element = Element::of(declaration)?;
        let is_one_register =
            declaration.space == "reg" && element.lanes == 1 && declaration.dimensions.is_empty();
        if element.ty == Pred && !is_one_register {
            return refuse("a predicate cannot be kept in memory", "use `.b32`, or one `.reg`");
        }
        let align = declaration.align.unwrap_or(element.bytes().into());
        if !align.is_power_of_two() || align > MAX_ALIGN {
            let remedy = format!("use a power of two, up to {MAX_ALIGN}");
            return refuse(format!("an alignment of {align} is not possible"), remedy);
        }
        let lengths = declaration.dimensions.iter().map(|size| size.unwrap_or(unsized_length));
        let bytes = lengths.fold(element.bytes().into(), u64::saturating_mul);
        within(bytes, MAX_VARIABLE_BYTES, "a variable")?;
        Ok(Self { element, bytes, align: align as u32 })
    }

    /// Its offset when put after the first `used` bytes of something that may hold `limit`.
    pub fn place(self, used: u32, limit: u32, what: &str) -> Decoded<u32> {
        let offset = used.next_multiple_of(self.align);
        within(u64::from(offset) + self.bytes, limit.into(), what)?;
        Ok(offset)
    }
}

pub fn within(bytes: u64, limit: u64, what: &str) -> Decoded<()> {
    if bytes <= limit {
        return Ok(());
    }
    refuse(format!("{what} would take {bytes} bytes; the limit is {limit}"), "make it smaller")
}

/// The bits of `number` as `ty` reads them.
pub fn encode(number: Number, ty: Type) -> Decoded<u64> {
    Ok(match (number, ty) {
        (Number::Whole { bits, .. }, Pred) => (bits != 0).into(),
        (Number::Whole { bits, .. }, _) if !ty.is_float() => bits & u64::MAX >> (64 - ty.bits()),
        // As in ptxas, `0f...` is its bits even where an `f64` is read.
        (Number::Single(bits), F32 | B32 | F64 | B64) => bits.into(),
        (_, F32 | B32) => (number.to_f64() as f32).to_bits().into(),
        (_, F64 | B64) => number.to_f64().to_bits(),
        _ => {
            let remedy = "write its bits as a whole number, and `mov` them to a register";
            return refuse(format!("this constant cannot be a `.{}`", ty.ptx_name()), remedy);
        }
    })
}
