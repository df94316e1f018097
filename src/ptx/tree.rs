//! The tree. Names of directives, modifiers, types and spaces are kept without their dots.

use super::Number;
use crate::diagnostic::{Diagnostic, Span};

#[derive(Debug, Default)]
pub struct File<'a> {
    /// `.target ..., debug`.
    pub debug: bool,
    /// A `.pragma "nounroll"` outside any function.
    pub keep_rolled: bool,
    /// The `.file` directives.
    pub files: Vec<(u32, String)>,
    pub variables: Vec<Declaration<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Each `.alias`, and the function that it stands for.
    pub aliases: Vec<(&'a str, &'a str)>,
    pub debug_strings: Vec<DebugString<'a>>,
}

/// A label in `.section .debug_str`, and the bytes that follow it.
#[derive(Debug)]
pub struct DebugString<'a> {
    pub label: &'a str,
    /// Where it is in the text, since linked files repeat their labels.
    pub start: usize,
    pub bytes: Vec<u8>,
}

/// A register, parameter or variable.
#[derive(Clone, Debug, Default)]
pub struct Declaration<'a> {
    pub name: &'a str,
    pub span: Span,
    pub external: bool,
    /// `.attribute(.managed)`.
    pub managed: bool,
    pub space: &'a str,
    pub align: Option<u64>,
    /// 1, or the length of a vector.
    pub lanes: u8,
    pub ty: &'a str,
    /// The 8 of `%r<8>`.
    pub count: Option<u64>,
    /// An array's sizes; `None` for `[]`.
    pub dimensions: Vec<Option<u64>>,
    pub initial: Option<Result<Value<'a>, Diagnostic>>,
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub span: Span,
    pub is_kernel: bool,
    pub results: Vec<Declaration<'a>>,
    pub parameters: Vec<Declaration<'a>>,
    pub directives: Vec<Directive<'a>>,
    pub keep_rolled: bool,
    /// From its opening brace to its closing one; empty if it is only declared.
    pub body: Vec<Statement<'a>>,
}

/// Such as `.maxntid 256, 1, 1`.
#[derive(Debug)]
pub struct Directive<'a> {
    pub name: &'a str,
    pub span: Span,
    pub numbers: Vec<u64>,
}

/// A file's number, a line and a column.
pub type Position = [u64; 3];

#[derive(Debug)]
pub enum Statement<'a> {
    Open,
    Close(Span),
    Declare(Box<Declaration<'a>>),
    Label(&'a str, Span),
    Instruction(Instruction<'a>),
    /// `.loc`.
    Location {
        at: Position,
        inlined_at: Option<Position>,
        /// The label of the inlined function's name, and the bytes to add to it.
        function: Option<(&'a str, u64)>,
    },
    /// `.pragma "nounroll"`.
    KeepRolled,
    /// `name: .branchtargets` or `name: .calltargets`.
    Targets(&'a str, Vec<String>),
    /// `name: .callprototype`.
    Prototype(Box<Function<'a>>),
    Unreadable(Diagnostic),
}

#[derive(Debug)]
pub struct Instruction<'a> {
    pub guard: Option<Value<'a>>,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    /// Of the opcode and its modifiers.
    pub span: Span,
    pub operands: Result<Vec<(Value<'a>, Span)>, Diagnostic>,
}

/// An operand or initial value, with its constant parts worked out.
#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    Number(Number),
    /// `a`, `a.x` or `a + 4`.
    Name {
        name: &'a str,
        selector: Option<&'a str>,
        offset: i64,
    },
    /// `!p`.
    Not(Box<Value<'a>>),
    /// `-a`.
    Negated(Box<Value<'a>>),
    /// `d|p`.
    Pair(Box<[Value<'a>; 2]>),
    /// `[a + 4]`.
    Address(Box<Value<'a>>),
    /// `[map, {x, y}]`: a tensor map or a texture, and the operands that go with it.
    Indexed(Vec<Value<'a>>),
    /// `a[2]`.
    Element(&'a str, Box<Value<'a>>),
    /// `{a, b}`.
    Vector(Vec<Value<'a>>),
    /// A call's `(a, b)`.
    List(Vec<Value<'a>>),
    /// `generic(a)`.
    Generic(Box<Value<'a>>),
    /// `0xff00(a)`: the byte with this index.
    Byte(usize, Box<Value<'a>>),
}

impl<'a> Value<'a> {
    /// The name, if that is all it is.
    pub fn name(&self) -> Option<&'a str> {
        match *self {
            Self::Name { name, selector: None, offset: 0 } => Some(name),
            _ => None,
        }
    }
}
