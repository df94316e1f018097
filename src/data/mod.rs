//! The contents of buffers: element types, filling, checking and .npy files.
//! Every buffer is a slice of little-endian bytes, a whole number of elements long.
#![allow(unused_variables)]

use std::path::Path;

use crate::diagnostic::Diagnostic;
use crate::expr::{Formula, Value};

/// The type of a buffer's elements. `Display` gives its name in a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Element { U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64 }

impl Element {
    /// The type called `name` in any letter case; the error suggests one.
    pub(crate) fn named(name: &str) -> Result<Self, Diagnostic> { todo!() }
    /// The size of one element.
    pub fn bytes(self) -> usize { todo!() }
    /// The bits of `value` rounded once to this type. Reals round to nearest, ties to even;
    /// integers wrap as a C cast does.
    pub(crate) fn encode(self, value: &Value) -> Result<u64, Diagnostic> { todo!() }
    /// Element `index` of `bytes`, if there is one.
    pub(crate) fn read(self, bytes: &[u8], index: usize) -> Option<Value> { todo!() }
}

impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result { todo!() }
}

/// Sets each element to `formula` of its index. If `zeroed`, the bytes are known to be zero, and
/// a formula that is constantly zero touches none of them.
pub fn fill(bytes: &mut [u8], element: Element, formula: &Formula, zeroed: bool) -> Result<(), Diagnostic> { todo!() }

/// Sets the elements to `values`, which must be as many.
pub fn fill_list(bytes: &mut [u8], element: Element, values: &[Value]) -> Result<(), Diagnostic> { todo!() }

/// `|got - want| <= atol + rtol * |want|`. With neither, the values must be equal.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

/// What a buffer should hold.
#[derive(Clone, Copy, Debug)]
pub enum Expected<'a> {
    Formula(&'a Formula),
    List(&'a [Value]),
    File(&'a Npy),
}

/// `None` if the buffer holds what is expected; else a message such as
/// "3 of 1000 elements differ; the first is y[17] = 2.5, expected 3".
pub fn check(name: &str, bytes: &[u8], element: Element, expected: Expected<'_>, tolerance: Tolerance) -> Result<Option<String>, Diagnostic> { todo!() }

/// A NumPy file whose header has been read, and found to agree with the file's size.
#[derive(Clone, Debug)]
pub struct Npy {
    /// `U8` for booleans.
    pub element: Element,
    /// The product of the shape.
    pub len: u64,
}

impl Npy {
    /// Reads only the header.
    pub fn open(path: &Path) -> Result<Self, Diagnostic> { todo!() }
    /// Streams the data into `bytes`, in C order, rounded to `element` if that is another type.
    pub fn read_into(&self, bytes: &mut [u8], element: Element) -> Result<(), Diagnostic> { todo!() }
    /// Writes a one-dimensional array. NumPy has no bf16, which is written as f32.
    pub fn write(out: impl std::io::Write, bytes: &[u8], element: Element) -> std::io::Result<()> { todo!() }
}
