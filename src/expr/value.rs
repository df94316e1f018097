//! The values that expressions compute with.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

/// 2^127, the first real that is no `i128`.
const INTEGER_END: f64 = i128::MAX as f64;

/// The value of an expression. `Display` writes it as a CSV cell would hold it.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An exact integer.
    Int(i128),
    /// A double-precision number.
    Real(f64),
    /// Text, which can only be compared.
    Text(Arc<str>),
    /// A figure that is not modelled. Arithmetic on it gives `Missing` again.
    Missing,
}

impl Value {
    /// The integer that this is: a whole-valued real serves, 3.5 does not.
    pub fn integer(&self) -> Option<i128> {
        match *self {
            Self::Int(value) => Some(value),
            Self::Real(x) if x.trunc() == x && x.abs() < INTEGER_END => Some(x as i128),
            _ => None,
        }
    }

    /// The nearest real to this number.
    pub fn real(&self) -> Option<f64> {
        match *self {
            // The 128-bit conversion is a library call.
            Self::Int(value) => {
                Some(i64::try_from(value).map_or_else(|_| value as f64, |v| v as f64))
            }
            Self::Real(value) => Some(value),
            _ => None,
        }
    }

    /// Whether this number is non-zero; `None` for text and for a missing value.
    pub fn truth(&self) -> Option<bool> {
        self.real().map(|value| value != 0.0)
    }

    /// The exact order of two numbers or two texts; `None` for any other pair, and for NaN.
    pub fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Some(a.cmp(b)),
            _ => match self.real()?.partial_cmp(&other.real()?)? {
                Ordering::Equal => Some(self.integer().cmp(&other.integer())),
                unequal => Some(unequal),
            },
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Real(x) if x.trunc() == x && x.abs() < 1e16 => write!(f, "{}", x as i64),
            Self::Real(value) => write!(f, "{value:?}"),
            Self::Text(ref text) => f.write_str(text),
            Self::Missing => Ok(()),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Int(value.into())
    }
}

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        Self::Int(value.into())
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
