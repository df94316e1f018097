//! Splits an expression into tokens.

use logos::Logos;

use super::Value;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
pub enum Token {
    /// Takes trailing letters too, so that `4k` is one bad number.
    #[regex(r"0[xX][0-9a-zA-Z_]*", priority = 5)]
    #[regex(r"([0-9][0-9_]*\.?|\.[0-9])[0-9_]*([eE][+-][0-9])?[0-9a-zA-Z_]*")]
    Number,
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*(\.[a-zA-Z_][a-zA-Z0-9_]*)*")]
    Name,
    #[regex(r#"'[^']*'|"[^"]*""#)]
    Text,
    #[regex(r"\*\*|//|<<|>>|<=|>=|==|!=|&&|\|\||[-+*/%&|^<>!~(),\[\]]")]
    Symbol,
}

/// The value of a number as Python writes it.
pub fn number(text: &str) -> Option<Value> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let (radix, body) = match digits.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0o", body)) => (8, body),
        Some(("0b", body)) => (2, body),
        _ if digits.contains(['.', 'e']) => return digits.parse().ok().map(Value::Real),
        _ => (10, digits.as_str()),
    };
    i128::from_str_radix(body, radix).ok().map(Value::Int)
}
