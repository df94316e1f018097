//! The types of buffer elements, and rounding to them.

use std::cmp::Ordering;
use std::fmt;

use half::{bf16, f16};

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::expr::{self, Value};

/// The type of a buffer's elements. `Display` gives its name in a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Element { U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64 }

use Element::*;

impl Element {
    pub(super) const ALL: [Self; 12] = [U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64];

    /// The type called `name` in any letter case; the error suggests one.
    pub(crate) fn named(name: &str) -> Result<Self, Diagnostic> {
        let names = Self::ALL.map(|element| element.to_string());
        match names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
            Some(at) => Ok(Self::ALL[at]),
            None => Err(Diagnostic::new(format!("unknown element type `{name}`"))
                .help(format!("expected one of: {}", names.join(", ")))),
        }
    }

    /// The size of one element.
    pub fn bytes(self) -> usize {
        match self {
            U8 | I8 => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, F16 | Bf16 | F32 | F64)
    }

    pub(super) fn is_signed_integer(self) -> bool {
        matches!(self, I8 | I16 | I32 | I64)
    }

    /// The bits of `value` rounded once to this type. Reals round to nearest, ties to even;
    /// integers wrap as a C cast does.
    pub(crate) fn encode(self, value: &Value) -> Result<u64, Diagnostic> {
        let real = canonical(expr::number(value)?);
        let single = || if let Value::Int(exact) = *value { exact as f32 } else { real as f32 };
        Ok(match self {
            F64 => real.to_bits(),
            F32 => single().to_bits().into(),
            F16 => f16::from_f32(round_to_odd(single(), value)).to_bits().into(),
            Bf16 => bf16::from_f32(round_to_odd(single(), value)).to_bits().into(),
            _ => {
                let rounded =
                    value.integer().or_else(|| Value::Real(real.round_ties_even()).integer());
                let unfit = || Diagnostic::new(format!("{value} cannot be stored as {self}"));
                rounded.ok_or_else(unfit)? as u64 & u64::MAX >> (64 - 8 * self.bytes())
            }
        })
    }

    /// Rounds `value` into `bytes`, which are one element long.
    pub(super) fn store(self, value: &Value, bytes: &mut [u8]) -> Result<(), Diagnostic> {
        bytes.copy_from_slice(&self.encode(value)?.to_le_bytes()[..self.bytes()]);
        Ok(())
    }

    /// The number that `bits` stand for.
    pub(super) fn decode(self, bits: u64) -> Value {
        let unused = 64 - 8 * self.bytes();
        match self {
            F64 => Value::Real(f64::from_bits(bits)),
            F32 => Value::Real(f32::from_bits(bits as u32).into()),
            F16 => Value::Real(f16::from_bits(bits as u16).into()),
            Bf16 => Value::Real(bf16::from_bits(bits as u16).into()),
            I8 | I16 | I32 | I64 => Value::Int(((bits << unused) as i64 >> unused).into()),
            U8 | U16 | U32 | U64 => bits.into(),
        }
    }

    /// Element `index` of `bytes`, if there is one.
    pub(crate) fn read(self, bytes: &[u8], index: usize) -> Option<Value> {
        bytes.chunks_exact(self.bytes()).nth(index).map(|element| self.load(element))
    }

    /// The number in `bytes`, which are one element long.
    pub(super) fn load(self, bytes: &[u8]) -> Value {
        self.decode(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}

/// Hosts differ in the sign of the NaN that they compute.
#[inline(always)]
pub fn canonical(real: f64) -> f64 {
    if real.is_nan() { f64::from_bits(0x7ff8 << 48) } else { real }
}

/// Of the two singles around `exact`, the odd one; rounding that again is as good as rounding once.
fn round_to_odd(nearest: f32, exact: &Value) -> f32 {
    match exact.order(&Value::Real(nearest.into())) {
        _ if nearest.to_bits() & 1 == 1 => nearest,
        Some(Ordering::Less) => nearest.next_down(),
        Some(Ordering::Greater) => nearest.next_up(),
        _ => nearest,
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_rounded_once() {
        // Each is just above a tie of its type, by less than the wider types can hold.
        let tiny = 2f64.powi(-40);
        assert_eq!(F16.encode(&(1.0 + 2f64.powi(-11) + tiny).into()).unwrap(), 0x3c01);
        assert_eq!(Bf16.encode(&(1.0 + 2f64.powi(-8) + tiny).into()).unwrap(), 0x3f81);
        assert_eq!(F32.encode(&Value::Int((1 << 60) + (1 << 36) + 1)).unwrap(), 0x5d80_0001);
        assert_eq!(Bf16.encode(&Value::Int((1 << 60) + (1 << 52) + 1)).unwrap(), 0x5d81);
        assert_eq!(F16.encode(&1e300.into()).unwrap(), 0x7c00);
        assert_eq!(F16.encode(&(-1e-300).into()).unwrap(), 0x8000);
    }

    #[test]
    fn integers_round_to_even_and_wrap() {
        let stored =
            |element: Element, value: Value| element.decode(element.encode(&value).unwrap());
        assert_eq!(stored(I32, 2.5.into()), Value::Int(2));
        assert_eq!(stored(I8, (-3.5).into()), Value::Int(-4));
        assert_eq!(stored(U8, Value::Int(257)), Value::Int(1));
        assert_eq!(stored(U64, Value::Int(-1)), u64::MAX.into());
        assert!(I32.encode(&f64::NAN.into()).is_err());
    }
}
