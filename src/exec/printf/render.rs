//! Formats one conversion as the GNU C library does.

use std::iter::repeat_n;
use std::slice::Iter;

use super::Argument;
use super::conversion::{Conversion, Count};

/// A greater width, or precision of a number, counts as this.
const WIDEST: usize = 4096;

/// A conversion whose precision is known.
struct Style<'a> {
    conversion: Conversion<'a>,
    precision: Option<usize>,
}

/// A value before padding. Zeros, if they are allowed, go between the two parts.
struct Field {
    prefix: String,
    body: Vec<u8>,
    allows_zeros: bool,
}

impl Field {
    fn text(body: &[u8]) -> Self {
        Self { prefix: String::new(), body: body.to_vec(), allows_zeros: false }
    }
}

pub fn render(conversion: Conversion, arguments: &mut Iter<Argument>, output: &mut Vec<u8>) {
    let mut resolve = |count: Option<Count>| match count? {
        Count::Given(count) => Some(count.min(WIDEST) as i32),
        Count::Argument => match arguments.next()? {
            Argument::Bits(bits) => Some((*bits as i32).clamp(-(WIDEST as i32), WIDEST as i32)),
            Argument::Text(_) => None,
        },
    };
    let width = resolve(conversion.width).unwrap_or(0);
    let precision = resolve(conversion.precision).and_then(|count| count.try_into().ok());
    let style = Style { conversion, precision };
    let Some(argument) = arguments.next() else { return };
    let Field { prefix, body, allows_zeros } = match (argument, conversion.letter) {
        (Argument::Text(text), _) => Field::text(text),
        (&Argument::Bits(bits), b'c') => Field::text(&[bits as u8]),
        (Argument::Bits(0), b'p') => Field::text(b"(nil)"),
        (&Argument::Bits(bits), b'd' | b'i' | b'o' | b'u' | b'x' | b'X' | b'p') => {
            style.integer(bits)
        }
        (&Argument::Bits(bits), _) => style.float(f64::from_bits(bits)),
    };

    let padding = (width.unsigned_abs() as usize).saturating_sub(prefix.len() + body.len());
    let [before, zeros, after] = if width < 0 || style.has(b'-') {
        [0, 0, padding]
    } else if allows_zeros && style.has(b'0') {
        [0, padding, 0]
    } else {
        [padding, 0, 0]
    };
    output.extend(repeat_n(b' ', before).chain(prefix.bytes()).chain(repeat_n(b'0', zeros)));
    output.extend(body.into_iter().chain(repeat_n(b' ', after)));
}

impl Style<'_> {
    fn has(&self, flag: u8) -> bool {
        self.conversion.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.has(b'+') => "+",
            false if self.has(b' ') => " ",
            false => "",
        }
    }

    fn number(&self, mut prefix: String, mut body: String, allows_zeros: bool) -> Field {
        if self.conversion.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            body.make_ascii_uppercase();
        }
        Field { prefix, body: body.into_bytes(), allows_zeros }
    }

    fn integer(&self, bits: u64) -> Field {
        let unused = 64 - self.conversion.integer_bits;
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let (prefix, digits) = match self.conversion.letter {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'p' => ("0x", format!("{bits:x}")),
            _ => (if self.has(b'#') && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let mut least_digits = self.precision.unwrap_or(1);
        if self.conversion.letter == b'o' && self.has(b'#') {
            least_digits = least_digits.max(digits.len() + 1);
        }
        self.number(prefix.into(), format!("{digits:0>least_digits$}"), self.precision.is_none())
    }

    fn float(&self, value: f64) -> Field {
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        if !value.is_finite() {
            return self.number(prefix, if value.is_nan() { "nan" } else { "inf" }.into(), false);
        }
        let magnitude = value.abs();
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match self.conversion.letter.to_ascii_lowercase() {
            b'f' => (format!("{magnitude:.precision$}"), String::new()),
            b'e' => with_decimal_exponent(scientific(magnitude, precision)),
            b'g' => general(magnitude, precision.max(1), self.has(b'#')),
            _ => {
                prefix += "0x";
                hexadecimal(magnitude, self.precision)
            }
        };
        if self.has(b'#') && !digits.contains('.') {
            digits.push('.');
        }
        self.number(prefix, digits + &exponent, true)
    }
}

/// The digits and the power of ten.
fn scientific(magnitude: f64, precision: usize) -> (String, i32) {
    let text = format!("{magnitude:.precision$e}");
    let (digits, exponent) = text.split_once('e').expect("the `e` format has an exponent");
    (digits.to_owned(), exponent.parse().expect("an exponent is a number"))
}

fn with_decimal_exponent((digits, exponent): (String, i32)) -> (String, String) {
    (digits, format!("e{exponent:+03}"))
}

fn general(magnitude: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let (digits, exponent) = scientific(magnitude, significant - 1);
    let (digits, exponent) = if (-4..significant as i32).contains(&exponent) {
        let decimals = (significant as i32 - 1 - exponent) as usize;
        (format!("{magnitude:.decimals$}"), String::new())
    } else {
        with_decimal_exponent((digits, exponent))
    };
    if keep_zeros || !digits.contains('.') {
        return (digits, exponent);
    }
    (digits.trim_end_matches('0').trim_end_matches('.').to_owned(), exponent)
}

fn hexadecimal(magnitude: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let binade = (magnitude.to_bits() >> 52).saturating_sub(1);
    let significand = magnitude.to_bits() - (binade << 52);
    let exponent = if magnitude == 0.0 { 0 } else { binade as i32 - 1022 };
    let unit =
        (1u64 << (4 * FRACTION_DIGITS.saturating_sub(precision.unwrap_or(usize::MAX)))) as f64;
    let rounded = ((significand as f64 / unit).round_ties_even() * unit) as u64;
    let fraction = format!("{:0FRACTION_DIGITS$x}", rounded % (1 << 52));
    let fraction = fraction.trim_end_matches('0');
    let least_digits = precision.unwrap_or(0);
    let digits = format!("{}.{fraction:0<least_digits$}", rounded >> 52);
    (digits.trim_end_matches('.').to_owned(), format!("p{exponent:+}"))
}
