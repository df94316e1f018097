//! Splits a format into literal text and conversions: `%[flags][width][.precision][size]letter`.

use super::MOST_ARGUMENTS;

pub enum Piece<'a> {
    Literal(&'a [u8]),
    Conversion(Conversion<'a>),
}

#[derive(Clone, Copy)]
pub struct Conversion<'a> {
    pub flags: &'a [u8],
    pub width: Option<Count>,
    pub precision: Option<Count>,
    /// How many bits of an integer are printed.
    pub integer_bits: u32,
    pub letter: u8,
}

/// A width or a precision.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Given(usize),
    /// `*`.
    Argument,
}

/// The pieces of `format`. What is not a conversion, or is past CUDA's last argument, is literal.
pub fn pieces(mut format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    let mut arguments = 0;
    std::iter::from_fn(move || {
        let whole = format;
        if *format.split_off_first()? != b'%' {
            take_while(&mut format, |byte| byte != b'%');
        } else if let Some(rest) = format.strip_prefix(b"%") {
            format = rest;
            return Some(Piece::Literal(b"%"));
        } else if let Some(conversion) = Conversion::parse(&mut format) {
            arguments += conversion.arguments();
            if arguments <= MOST_ARGUMENTS {
                return Some(Piece::Conversion(conversion));
            }
        }
        Some(Piece::Literal(&whole[..whole.len() - format.len()]))
    })
}

impl<'a> Conversion<'a> {
    fn parse(text: &mut &'a [u8]) -> Option<Self> {
        let flags = take_while(text, |byte| b"#0+- ".contains(&byte));
        let width = count(text);
        let precision = text.strip_prefix(b".").map(|rest| {
            *text = rest;
            count(text).unwrap_or(Count::Given(0))
        });
        let integer_bits = match take_while(text, |byte| b"hljzt".contains(&byte)) {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            b"l" | b"ll" | b"j" | b"z" | b"t" => 64,
            _ => return None,
        };
        let letter = *text.split_off_first().filter(|it| b"cdiouxXpeEfFgGaAs".contains(it))?;
        Some(Self { flags, width, precision, integer_bits, letter })
    }

    fn arguments(&self) -> usize {
        1 + [self.width, self.precision].iter().filter(|&&it| it == Some(Count::Argument)).count()
    }

    /// The size of the value after C's promotions.
    pub fn argument_bytes(&self) -> u64 {
        let is_int =
            self.letter == b'c' || b"diouxX".contains(&self.letter) && self.integer_bits < 64;
        if is_int { 4 } else { 8 }
    }
}

fn take_while<'a>(text: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|&&byte| wanted(byte)).count());
    taken
}

fn count(text: &mut &[u8]) -> Option<Count> {
    if let Some(rest) = text.strip_prefix(b"*") {
        *text = rest;
        return Some(Count::Argument);
    }
    let digits = take_while(text, |byte| byte.is_ascii_digit()).iter();
    let number = digits.map(|digit| usize::from(digit - b'0'));
    number.reduce(|high, low| high.saturating_mul(10).saturating_add(low)).map(Count::Given)
}
