//! Literals, and the arithmetic of constant expressions.

/// A constant. Whole numbers have 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Whole {
        bits: u64,
        signed: bool,
    },
    /// `0f...`: the exact bits of an `f32`.
    Single(u32),
    Double(f64),
}

impl Number {
    pub(super) fn signed(value: i64) -> Self {
        Self::Whole { bits: value as u64, signed: true }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_suffix('U').unwrap_or(text);
        let whole = |digits, radix| {
            let bits = u64::from_str_radix(digits, radix).ok()?;
            Some(Self::Whole { bits, signed: bits >> 63 == 0 && !text.ends_with('U') })
        };
        match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => whole(&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => whole(&digits[2..], 2),
            [b'0', b'f' | b'F', rest @ ..] if rest.len() == 8 => {
                u32::from_str_radix(&text[2..], 16).ok().map(Self::Single)
            }
            [b'0', b'd' | b'D', rest @ ..] if rest.len() == 16 => {
                u64::from_str_radix(&text[2..], 16).ok().map(f64::from_bits).map(Self::Double)
            }
            [b'0'..=b'9' | b'.', ..] if text.contains(['.', 'e', 'E']) => {
                text.parse().ok().map(Self::Double)
            }
            [b'0', ..] => whole(digits, 8),
            [b'1'..=b'9', ..] => whole(digits, 10),
            _ => None,
        }
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Whole { bits, signed: true } => bits as i64 as f64,
            Self::Whole { bits, signed: false } => bits as f64,
            Self::Single(bits) => f32::from_bits(bits).into(),
            Self::Double(value) => value,
        }
    }

    pub(super) fn unary(self, operator: &str) -> Option<Self> {
        Some(match (operator, self) {
            ("+", _) => self,
            ("-", Self::Whole { bits, signed }) => {
                Self::Whole { bits: bits.wrapping_neg(), signed }
            }
            ("-", Self::Single(bits)) => Self::Single(bits ^ 1 << 31),
            ("-", Self::Double(value)) => Self::Double(-value),
            ("!", Self::Whole { bits, .. }) => Self::signed((bits == 0).into()),
            ("~", Self::Whole { bits, .. }) => Self::Whole { bits: !bits, signed: false },
            (".s64" | ".u64", Self::Whole { bits, .. }) => {
                Self::Whole { bits, signed: operator == ".s64" }
            }
            _ => return None,
        })
    }

    /// `None` for a division by zero, or an operator that does not take these types.
    pub(super) fn binary(self, operator: &str, other: Self) -> Option<Self> {
        let (Self::Whole { bits: a, signed: a_signed }, Self::Whole { bits: b, signed: b_signed }) =
            (self, other)
        else {
            return Self::real(self.to_f64(), operator, other.to_f64());
        };
        let signed = a_signed && b_signed;
        let (bits, signed) = match operator {
            "+" => (a.wrapping_add(b), signed),
            "-" => (a.wrapping_sub(b), signed),
            "*" => (a.wrapping_mul(b), signed),
            "/" if signed && b != 0 => ((a as i64).wrapping_div(b as i64) as u64, true),
            "/" => (a.checked_div(b)?, false),
            "%" => (a.checked_rem(b)?, true),
            "<<" => (a.wrapping_shl(b as u32), a_signed),
            ">>" if a_signed => ((a as i64).wrapping_shr(b as u32) as u64, true),
            ">>" => (a.wrapping_shr(b as u32), false),
            "&" => (a & b, signed),
            "|" => (a | b, signed),
            "^" => (a ^ b, signed),
            "&&" => ((a != 0 && b != 0).into(), true),
            "||" => ((a != 0 || b != 0).into(), true),
            _ if signed => return Self::compare(a as i64, operator, b as i64),
            _ => return Self::compare(a, operator, b),
        };
        Some(Self::Whole { bits, signed })
    }

    fn real(a: f64, operator: &str, b: f64) -> Option<Self> {
        let value = match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" if b != 0.0 => a / b,
            _ => return Self::compare(a, operator, b),
        };
        // Hosts differ in the NaN that arithmetic makes.
        Some(Self::Double(if value.is_nan() { f64::from_bits(u64::MAX >> 1) } else { value }))
    }

    fn compare<T: PartialOrd>(a: T, operator: &str, b: T) -> Option<Self> {
        let holds = match operator {
            "<" => a < b,
            "<=" => a <= b,
            ">" => a > b,
            ">=" => a >= b,
            "==" => a == b,
            "!=" => a != b,
            _ => return None,
        };
        Some(Self::signed(holds.into()))
    }
}
