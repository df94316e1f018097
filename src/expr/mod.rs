//! The scenario's expression language. Numbers and precedence are Python's.
#![allow(unused_variables)]

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Source, Span};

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
    pub fn integer(&self) -> Option<i128> { todo!() }
    /// The nearest real to this number.
    pub fn real(&self) -> Option<f64> { todo!() }
    /// Whether this number is non-zero; `None` for text and for a missing value.
    pub fn truth(&self) -> Option<bool> { todo!() }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { todo!() }
}

/// What the names in an expression stand for. An error that has no place yet is given the name's.
pub trait Scope {
    /// The value of `name`, which may have dots (`gpu.sms`).
    fn value(&self, name: &str) -> Result<Value, Diagnostic>;
    /// `len(buffer)`.
    fn length(&self, buffer: &str) -> Result<u64, Diagnostic> { todo!() }
    /// `buffer[index]`.
    fn element(&self, buffer: &str, index: i128) -> Result<Value, Diagnostic> { todo!() }
    /// The value of `name` at the baseline point, for each name inside `baseline(...)`.
    fn baseline(&self, name: &str) -> Result<Value, Diagnostic> { todo!() }
}

/// How an expression uses a name: which method of [`Scope`] will be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role { Value, Length, Element, Baseline }

/// One use of a name in an expression.
#[derive(Clone, Debug)]
pub struct Name<'a> {
    pub name: &'a str,
    pub role: Role,
    /// Within the expression's text; see [`Expr::place`].
    pub span: Span,
}

/// A parsed expression; cheap to clone. Its errors point into the file that it came from.
#[derive(Clone, Debug)]
pub struct Expr {}

impl Expr {
    /// Parses text that is in no file, such as a `--set` value. Errors quote the text.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> { todo!() }
    /// Parses `text`, the content of the string (quotes and all) at `span` of `source`.
    pub fn parse_in(text: &str, source: &Arc<Source>, span: Span) -> Result<Self, Diagnostic> { todo!() }
    /// A number that a file gave without quotes.
    pub fn constant(value: Value) -> Self { todo!() }
    pub fn text(&self) -> &str { todo!() }
    /// Every use of a name, in order; `i` is among them.
    pub fn names(&self) -> Vec<Name<'_>> { todo!() }
    /// The name, if the expression is nothing else.
    pub fn as_name(&self) -> Option<&str> { todo!() }
    /// Whether it calls `rand`, `randint` or `perm`.
    pub fn is_random(&self) -> bool { todo!() }
    /// Points `error` at `span` of this expression's text, unless it has a place already.
    pub fn place(&self, error: Diagnostic, span: Span) -> Diagnostic { todo!() }
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value, Diagnostic> { todo!() }
    /// Evaluates to an integer, or says why the value is not one.
    pub fn integer(&self, scope: &dyn Scope) -> Result<i128, Diagnostic> { todo!() }
    /// Fixes every name but `i`. Random numbers depend only on `seed`, `buffer` and `i`.
    pub fn bind(&self, scope: &dyn Scope, seed: u64, buffer: &str) -> Result<Formula, Diagnostic> { todo!() }
}

/// A function of the index `i` alone, for filling and checking buffers.
#[derive(Clone, Debug)]
pub struct Formula {}
